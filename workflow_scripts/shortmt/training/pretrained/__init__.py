"""Fine-tunes a pretrained Hugging Face model, under the stage `train`."""
