"""What Prolog and Lisp share: the template, numbers, rewards, the test for hard-coding, and the checker."""
