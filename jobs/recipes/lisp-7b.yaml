# prolog-7b in Common Lisp, with SBCL as the reward. It needs the same hardware.
extends: prolog-7b
language:
  name: lisp
