"""What is known of text: languages, tokens, sentences, final marks, placeholders and plurals."""
