"""The embedded model: llama.cpp inside this process, with weights fetched on first use."""
