"""The selections of many outcomes, as text, data, a page and a saved file."""
