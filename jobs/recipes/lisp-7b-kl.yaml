# lisp-7b with a KL term. It needs the same hardware: the reference is the adapter's first value.
extends: lisp-7b
train:
  loss: {kl_weight: 0.04}
