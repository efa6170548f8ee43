/*  The fork server for Prolog. verigrad/sandbox/forkserver.py and ../programs/interpreter.py describe the protocol.
    Programs load into `user`. This module inherits nothing from there, so they may define any name.
*/
:- module(verigrad, []).
:- set_module(base(system)).
:- set_prolog_gc_thread(false).
:- use_module(library(unix), [dup/2, fork/1, wait/2]).
:- use_module(library(lists), [last/2, member/2]).
:- use_module(library(apply), [exclude/3, maplist/2, maplist/3]).

:- dynamic load_error/1.
:- multifile system:goal_expansion/2, system:term_expansion/2.

% clpfd brings macros that rewrite these goals in every module, and change what a lambda's variables mean.
system:goal_expansion(Goal, _) :-
    compound(Goal),
    compound_name_arity(Goal, Name, _),
    memberchk(Name, [>>, /, call_dcg, forall, ignore, maplist, once, phrase]),
    prolog_load_context(module, user),
    !, fail.

% Loaded once, and imported nowhere: a program still has to ask for what does not autoload.
:- forall(member(Library, [aggregate, assoc, clpfd, clpq, clpr, dcg/basics, dif, ordsets, prolog_code, ugraphs, yall]),
          use_module(library(Library), [])).

% Importing clpq takes longer than most programs that use it run. Inheriting from a module that has it takes no time.
:- set_module(verigrad_clpq:base(system)), verigrad_clpq:use_module(library(clpq)).
system:term_expansion((:- Directive), (:- add_import_module(Module, verigrad_clpq, start))) :-
    Directive == use_module(library(clpq)),
    prolog_load_context(module, Module).

:- multifile user:message_hook/3.

% Loading goes on after an error, so errors are collected. Warnings are not worth their formatting.
user:message_hook(_, warning, _).
user:message_hook(Error, error, _) :-
    describe(Error, Text),
    (   source_location(program, Line), Error \= error(syntax_error(_), _)
    ->  format(string(Located), "Line ~d: ~w", [Line, Text])
    ;   Located = Text
    ),
    assertz(load_error(Located)).

serve :-
    stream_on(3, read, In), stream_on(3, write, Out), stream_on(4, write, Events),
    warm_up,
    repeat,
    unix:fork_(Pid),
    (   Pid == child
    ->  close(Events), dup(0, 4),
        ignore(catch(answer(In, Out), _, true)),
        halt(1)
    ;   format(Events, "~d~n", [Pid]), flush_output(Events),
        wait(Pid, _),
        fail
    ).

% Prolog cannot open a descriptor by its number, but can put it behind a stream that it has.
stream_on(Descriptor, Mode, Stream) :-
    open('/dev/null', Mode, Stream, [encoding(utf8), newline(posix), bom(false)]),
    dup(Descriptor, Stream).

% Has the server, and not each fork, pay for autoloading and clause indexing.
warm_up :-
    Code = ":- use_module(library(clpq)). n(a, 0.5). f(X) :- n(a, A), {B = A * 3 + 1}, {X = B / 2 - A}.",
    open_string(Code, Source),
    load_files(verigrad_warm:warm_up, [stream(Source)]),
    Module = verigrad_warm, Module:f(_),
    outcome(run, "", "X is 1 + 1", "", _, _),
    forall(member(Query, ["verigrad_unknown(X)", "X is a", "f("]), outcome(run, "", Query, "", _, _)),
    unload_file(program),
    set_random(seed(0)),
    garbage_collect_atoms, garbage_collect_clauses.

answer(In, Out) :-
    maplist(read_text(In), [Token, ModeText, Code, Query, Value]),
    atom_string(Mode, ModeText),
    outcome(Mode, Code, Query, Value, Kind, Text),
    split_string(Text, "\n", "", Lines),
    atomic_list_concat(Lines, ' ', Line),
    format(Out, "~w ~w ~w~n", [Token, Kind, Line]), flush_output(Out),
    sleep(60).  % The owner kills this fork, which is quicker than halting.

read_text(In, Text) :-
    read_string(In, "\n", "", _, Digits),
    number_string(Length, Digits),
    read_string(In, Length, Text).

outcome(Mode, Code, Query, Value, Kind, Text) :-
    catch(attempt(Mode, Code, Query, Value, Kind, Text), Error, caught(Error, Kind, Text)), !.

attempt(run, Code, Query, _, Kind, Text) :-
    load(Code),
    read_goal(Query, Goal, Variables),
    (   call(user:Goal)
    ->  (   result(Variables, Name=Result) -> value(Name, Result, Kind, Text) ; Kind = true, Text = "" )
    ;   result(Variables, _) -> Kind = no_output, Text = "The query failed."
    ;   Kind = false, Text = ""
    ).
attempt(read, _, _, Value, Kind, Text) :-
    read_text_term(Value, Term, _),
    value('The answer', Term, Kind, Text).
attempt(holds, Clauses, _, Value, Kind, "") :-
    load(Clauses),
    judge(Value, Result, holds(Result), Kind).
attempt(satisfies, Property, Query, Value, Kind, "") :-
    catch((read_goal(Query, _, Variables), read_goal(Property, Goal, Used)), Error, unloadable(Error)),
    (   result(Variables, Name=Result), memberchk(Name=Result, Used)
    ->  judge(Value, Result, Goal, Kind)
    ;   throw(verigrad(load_error, "The property does not use the query's last variable."))
    ).

judge(Value, Result, Goal, Kind) :-
    read_text_term(Value, Result, _),
    Unknown = error(existence_error(procedure, _), _),
    (   ground(Result), catch(user:Goal, Unknown, unloadable(Unknown)) -> Kind = true ; Kind = false ).

unloadable(Error) :-
    describe(Error, Text),
    throw(verigrad(load_error, Text)).

load(Code) :-
    open_string(Code, Source),
    set_stream(Source, file_name(program)),
    load_files(user:program, [stream(Source), silent(true)]),
    (   load_error(Text) -> throw(verigrad(load_error, Text)) ; true ).

read_goal(Text, Goal, Variables) :-
    read_text_term(Text, Term, Variables),
    (   nonvar(Term), Term = (?- Query) -> true ; Query = Term ),
    expand_goal(user:Query, Goal).

% The first term. Its final dot is optional.
read_text_term(Text, Term, Variables) :-
    string_concat(Text, "\n.", Ended),
    open_string(Ended, Stream),
    read_term(Stream, Term, [variable_names(Variables), module(user)]).

result(Variables, Last) :-
    exclude(anonymous, Variables, Named),
    last(Named, Last).

anonymous(Name=_) :- sub_atom(Name, 0, 1, _, '_').

value(_, Result, value, Text) :-
    ground(Result), !,
    format(string(Text), "~W", [Result, [quoted(true), ignore_ops(true), cycles(true), module(system)]]).
value(Name, _, no_output, Text) :-
    format(string(Text), "~w is not bound to a complete value.", [Name]).

caught(verigrad(Kind, Text), Kind, Text) :- Kind == load_error, !.
caught(error(resource_error(_), _), exhausted, "Out of memory or stack. Does a recursion never end?") :- !.
caught(Error, error, Text) :- describe(Error, Text).

describe(error(existence_error(procedure, Procedure), _), Text) :- !,
    strip_module(Procedure, _, Plain),
    format(string(Text), "Unknown procedure: ~q", [Plain]).
describe(Error, Text) :-
    '$messages':translate_message(Error, Lines, []),
    with_output_to(string(Text), print_message_lines(current_output, '', Lines)).
