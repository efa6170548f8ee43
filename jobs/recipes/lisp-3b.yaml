# prolog-3b in Common Lisp, with SBCL as the reward. It needs the same hardware.
extends: prolog-3b
language:
  name: lisp
