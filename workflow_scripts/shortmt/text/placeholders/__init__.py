"""The syntaxes of placeholders, plurals and markup, which `text.messages` puts together."""
