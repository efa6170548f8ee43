# prolog-paper in Common Lisp, with SBCL as the reward. It needs the same hardware.
extends: prolog-paper
language:
  name: lisp
