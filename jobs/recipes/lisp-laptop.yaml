# prolog-laptop in Common Lisp.
extends: prolog-laptop
language:
  name: lisp
