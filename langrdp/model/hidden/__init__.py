"""A memory of beliefs about a hidden state, and the predictions that go with them."""
