"""Tell states apart by how their suffixes answer questions."""
