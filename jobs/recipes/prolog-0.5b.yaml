# prolog-7b on a smaller model. Hardware: one GPU of 16 GB, for two copies of 0.5e9 x 2 bytes = 1 GB and the cache.
extends: prolog-7b
model:
  name: Qwen/Qwen2.5-Coder-0.5B-Instruct
