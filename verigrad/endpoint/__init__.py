"""Samples from any server that speaks OpenAI's chat API, such as vLLM, Ollama or llama.cpp."""

from verigrad.endpoint.sampler import Endpoint

__all__ = ["Endpoint"]
