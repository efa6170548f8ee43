;;; The fork server for Lisp. verigrad/sandbox/forkserver.py and ../programs/interpreter.py describe the protocol.
(defpackage :verigrad (:use :cl :sb-alien))
(in-package :verigrad)

(defconstant +file-page-bit+ 61)
(defconstant +madv-dontneed+ 4)

(defmacro libc (name &rest arguments)
  `(alien-funcall (extern-alien ,name (function int ,@(mapcar (constantly 'long) arguments))) ,@arguments))

(defun stream-on (descriptor direction)
  (sb-sys:make-fd-stream descriptor direction t :buffering :full :external-format '(:utf-8 :replacement #\?)))

(defun read-text (in)
  (let ((text (make-string (parse-integer (read-line in)))))
    (read-sequence text in)
    text))

(defun evaluate (text note-start)
  "Evaluate each form in turn, as LOAD does, and return the first value of the last."
  (let ((in (make-string-input-stream text)) (value nil))
    (loop while (peek-char t in nil)
          do (funcall note-start (file-position in))
             (let ((form (read in nil in)))
               (unless (eq form in) (setf value (eval form)))))
    value))

(defun show (control &rest arguments)
  "Format, whatever the program did to the printer."
  (with-standard-io-syntax
    (let ((*print-readably* nil) (*print-length* 10) (*print-level* 4))
      (apply #'format nil control arguments))))

(defun show-value (value)
  (typecase value
    (null (values "no_output" "The query returned NIL."))
    (float (values "value" (substitute #\e #\d (show "~S" value))))
    (t (values "value" (show "~S" value)))))

(defun describe-problem (condition)
  (typecase condition
    (end-of-file "The text ends too soon. Is a parenthesis or a quote left open?")
    ;; Its report names the stream by an address, which differs from one run to the next.
    ((and reader-error simple-condition)
     (show "~?" (simple-condition-format-control condition) (simple-condition-format-arguments condition)))
    (t (or (ignore-errors (show "~A" condition)) (show "~S" (type-of condition))))))

(defun outcome (mode code query)
  (let* ((start nil)
         (*package* (find-package :cl-user))
         (*read-default-float-format* 'double-float) ; In single floats, 20 less 19.95 is 0.049999237.
         (sb-ext:*evaluator-mode* (if (string= mode "compile") :compile :interpret))
         (sb-ext:*invoke-debugger-hook*
           (lambda (condition hook)
             (declare (ignore hook))
             (return-from outcome
               (if (typep condition 'storage-condition)
                   (values "exhausted" "Out of memory or stack. Does a recursion never end?")
                   (values "error" (show "~@[Line ~D: ~]~A"
                                         (and start (1+ (count #\Newline code :end start)))
                                         (describe-problem condition))))))))
    (handler-bind ((warning (lambda (warning) (when (find-restart 'muffle-warning warning) (muffle-warning warning)))))
      (evaluate code (lambda (position) (setf start position)))
      (setf start nil)
      (show-value (evaluate query #'identity)))))

(defun answer (in out)
  (destructuring-bind (token mode code query) (loop repeat 4 collect (read-text in))
    (multiple-value-bind (kind text) (outcome mode code query)
      (dolist (part (list token " " kind " " (substitute #\Space #\Newline text)))
        (write-string part out))
      (terpri out)
      (finish-output out))))

(defun warm-up (mode &rest queries)
  "Have the server, and not each fork, fill the caches of the evaluator and the printer."
  (dolist (query queries)
    (outcome mode "(in-package :verigrad) (defun f (n) (let* ((a (/ 3 n)) (b (+ (* a 1/2) 1))) (- b a)))" query)))

(defun shed-clean-pages ()
  "Unmap the unchanged pages of the core file; the kernel maps one again when it is used.
A fork costs in proportion to what is mapped, and most of that is the compiler, which few programs need."
  (with-open-file (maps "/proc/self/maps")
    (with-open-file (pagemap "/proc/self/pagemap")
      (with-alien ((entry (unsigned 64)))
        (loop with size = (libc "getpagesize") and descriptor = (sb-sys:fd-stream-fd pagemap)
              for line = (read-line maps nil) while line
              for start = (parse-integer line :radix 16 :junk-allowed t)
              for end = (parse-integer line :radix 16 :junk-allowed t :start (1+ (position #\- line)))
              when (search ".core" line)
                ;; Each page is looked up just before it is dropped, so that nothing writes to it in between.
                do (loop for page of-type fixnum from start below end by size
                         when (and (= 8 (libc "pread" descriptor (sb-sys:sap-int (alien-sap (addr entry))) 8
                                              (* 8 (floor page size))))
                                   (logbitp +file-page-bit+ entry))
                           do (libc "madvise" page size +madv-dontneed+)))))))

(defun serve ()
  (let ((in (stream-on 3 :input)) (out (stream-on 3 :output)) (events (stream-on 4 :output)))
    (when (fboundp 'sb-impl::finalizer-thread-stop) (funcall 'sb-impl::finalizer-thread-stop))
    (dolist (mode '("compile" "interpret"))
      (warm-up mode "(f 0)" "(f" "(loop repeat 2 sum (f 0.5))"))
    (sb-ext:gc :gen 2)
    (ignore-errors (shed-clean-pages))
    (warm-up "interpret" "(f 2)")
    (loop (let ((pid (libc "fork")))
            (when (minusp pid) (error "Cannot fork."))
            (when (zerop pid)
              (unwind-protect (progn (libc "close" 4) (answer in out) (libc "sleep" 60)) ; The owner kills it.
                (libc "_exit" 1)))
            (format events "~D~%" pid)
            (finish-output events)
            (loop until (= pid (libc "waitpid" pid 0 0)))))))
