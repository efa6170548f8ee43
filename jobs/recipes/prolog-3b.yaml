# prolog-7b on a smaller model. Hardware: one GPU of 24 GB, for two copies of 3.1e9 x 2 bytes = 6 GB and the cache.
extends: prolog-7b
model:
  name: Qwen/Qwen2.5-Coder-3B-Instruct
