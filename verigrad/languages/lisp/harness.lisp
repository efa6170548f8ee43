;;; The fork server for Lisp. verigrad/sandbox/forkserver.py and ../programs/interpreter.py describe the protocol.
(defpackage :verigrad (:use :cl :sb-alien))
(in-package :verigrad)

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
    (handler-bind ((warning #'muffle-warning))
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

(defun serve ()
  (let ((in (stream-on 3 :input)) (out (stream-on 3 :output)) (events (stream-on 4 :output)))
    ;; Have the server, and not each fork, fill the caches of the evaluator, the compiler and the printer.
    (dolist (mode '("interpret" "compile"))
      (dolist (query '("(verigrad::warm 2)" "(verigrad::warm 0)" "(verigrad::warm"))
        (outcome mode "(defun verigrad::warm (&optional verigrad::n) (let* ((verigrad::a (/ 1.5 verigrad::n))) (loop repeat 2 sum verigrad::a)))" query)))
    (when (fboundp 'sb-impl::finalizer-thread-stop) (funcall 'sb-impl::finalizer-thread-stop))
    (sb-ext:gc)
    (loop (let ((pid (libc "fork")))
            (when (minusp pid) (error "Cannot fork."))
            (when (zerop pid)
              (unwind-protect (progn (libc "close" 4) (answer in out))
                (libc "_exit" 0)))
            (format events "~D~%" pid)
            (finish-output events)
            (libc "waitpid" pid 0 0)
            (terpri events)
            (finish-output events)))))
