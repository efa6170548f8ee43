# prolog-1.5b in Common Lisp, with SBCL as the reward. It needs the same hardware.
extends: prolog-1.5b
language:
  name: lisp
