# lisp-7b with the reward for reasoning of 90 to 130 words. It needs the same hardware.
extends: lisp-7b
language:
  options: {length_reward: 1.0}
