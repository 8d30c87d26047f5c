"""A conditional that is a sum of small effects: a multinomial logit."""
