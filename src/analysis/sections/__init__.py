"""The answers in words and exhibits, a folder for each topic, brought together as one document."""
