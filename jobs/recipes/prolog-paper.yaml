# prolog-7b with the paper's own rewards, to reproduce its figures. It needs the same hardware.
# They pay for a right result however it came about, and pay giving up more than trying: see `verigrad audit`.
extends: prolog-7b
language:
  options: {rule: paper}
