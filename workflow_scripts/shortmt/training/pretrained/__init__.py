"""Fine-tunes a pretrained Hugging Face model."""
