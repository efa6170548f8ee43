# `answers` maps a query to its result. Where several results are right, `properties` maps it to a goal about the
# result X, which may use the clauses under `checks`. `idea` and `code` make the reference solution.

fibonacci:
  task: >-
    Define fib(N, F): F is Fibonacci number N, where number 0 is 0, number 1 is 1, and each later one is the sum of
    the two before it. N is at most 25.
  idea: Carry two neighbouring numbers while counting down.
  code: |
    fib(N, F) :- fib(N, 0, 1, F).
    fib(0, A, _, A) :- !.
    fib(N, A, B, F) :- M is N - 1, C is A + B, fib(M, B, C, F).
  answers: {"fib(10, X)": "55", "fib(0, X)": "0", "fib(1, X)": "1", "fib(17, X)": "1597", "fib(22, X)": "17711"}

sieve:
  task: >-
    Define sieve(N, Primes) with the sieve of Eratosthenes: Primes lists the primes up to and including N, in
    ascending order. N is at least 1.
  idea: Keep the first number, strike out its multiples, and go on with the rest.
  code: |
    sieve(N, Primes) :- findall(K, between(2, N, K), Numbers), sift(Numbers, Primes).
    sift([], []).
    sift([P|Rest], [P|Primes]) :- exclude(multiple(P), Rest, Left), sift(Left, Primes).
    multiple(P, K) :- K mod P =:= 0.
  answers:
    "sieve(20, X)": "[2,3,5,7,11,13,17,19]"
    "sieve(1, X)": "[]"
    "sieve(2, X)": "[2]"
    "sieve(49, X)": "[2,3,5,7,11,13,17,19,23,29,31,37,41,43,47]"

quicksort:
  task: >-
    Define quicksort(List, Sorted): Sorted holds the integers of List in ascending order, duplicates included.
    Partition around a pivot and sort each side.
  idea: Split the tail around the head, sort both parts and join them.
  code: |
    quicksort([], []).
    quicksort([Pivot|Rest], Sorted) :-
        partition(>(Pivot), Rest, Small, Large),
        quicksort(Small, Left), quicksort(Large, Right),
        append(Left, [Pivot|Right], Sorted).
  answers:
    "quicksort([3,1,2], X)": "[1,2,3]"
    "quicksort([], X)": "[]"
    "quicksort([5,-2,5,0,9,-2,7], X)": "[-2,-2,0,5,5,7,9]"
    "quicksort([60,50,40,30,20,10], X)": "[10,20,30,40,50,60]"

binary-search:
  task: >-
    Define binary_search(List, Value, Index). List holds distinct integers in ascending order. Index is the position
    of Value, counted from 0, or -1 if it is absent. Halve the range at each step.
  idea: Compare with the middle item and keep the half that can hold the value.
  code: |
    binary_search(List, Value, Index) :- length(List, N), High is N - 1, search(List, Value, 0, High, Index).
    search(_, _, Low, High, -1) :- Low > High, !.
    search(List, Value, Low, High, Index) :-
        Middle is (Low + High) // 2, nth0(Middle, List, Item),
        (   Item =:= Value -> Index = Middle
        ;   Item < Value -> Next is Middle + 1, search(List, Value, Next, High, Index)
        ;   Next is Middle - 1, search(List, Value, Low, Next, Index)
        ).
  answers:
    "binary_search([1,3,5,7,9], 7, X)": "3"
    "binary_search([1,3,5,7,9], 4, X)": "-1"
    "binary_search([-8,0,2,6], -8, X)": "0"
    "binary_search([2,4,8,16,32,64], 64, X)": "5"
    "binary_search([], 1, X)": "-1"

greatest-common-divisor:
  task: "Define gcd(A, B, G): G is the greatest common divisor of the natural numbers A and B. One of them may be 0."
  idea: Use Euclid's algorithm.
  code: |
    gcd(A, 0, A) :- !.
    gcd(A, B, G) :- R is A mod B, gcd(B, R, G).
  answers:
    "gcd(48, 18, X)": "6"
    "gcd(17, 31, X)": "1"
    "gcd(0, 12, X)": "12"
    "gcd(9, 0, X)": "9"
    "gcd(462, 1071, X)": "21"

factorial:
  task: "Define factorial(N, F): F is the product of the integers from 1 to N, and 1 when N is 0."
  idea: Multiply N by the factorial of its predecessor.
  code: |
    factorial(0, 1) :- !.
    factorial(N, F) :- M is N - 1, factorial(M, G), F is N * G.
  answers:
    "factorial(5, X)": "120"
    "factorial(0, X)": "1"
    "factorial(9, X)": "362880"
    "factorial(20, X)": "2432902008176640000"

towers-of-hanoi:
  task: >-
    Define hanoi(N, From, To, Via, Moves). Moves is the shortest list of moves that carries a tower of N discs from
    peg From to peg To, one disc at a time and never a larger on a smaller. Write a move from peg a to peg b as a-b.
  idea: Move all but the largest disc aside, move it, then move the others onto it.
  code: |
    hanoi(0, _, _, _, []) :- !.
    hanoi(N, From, To, Via, Moves) :-
        M is N - 1, hanoi(M, From, Via, To, Before), hanoi(M, Via, To, From, After),
        append(Before, [From-To|After], Moves).
  answers:
    "hanoi(2, a, c, b, X)": "[a-b,a-c,b-c]"
    "hanoi(1, left, right, middle, X)": "[left-right]"
    "hanoi(3, a, b, c, X)": "[a-b,a-c,b-c,a-b,c-a,c-b,a-b]"
    "hanoi(4, p, r, q, X)": "[p-q,p-r,q-r,p-q,r-p,r-q,p-q,p-r,q-r,q-p,r-p,q-r,p-q,p-r,q-r]"

palindrome:
  task: "Define palindrome(Word), which succeeds exactly when the lower-case atom Word reads the same backwards."
  idea: Compare the characters with their reverse.
  code: |
    palindrome(Word) :- atom_chars(Word, Chars), reverse(Chars, Chars).
  answers:
    "palindrome(racecar)": "true"
    "palindrome(noon)": "true"
    "palindrome(a)": "true"
    "palindrome(prolog)": "false"
    "palindrome(abca)": "false"

prime-decomposition:
  task: >-
    Define prime_factors(N, Factors): Factors lists the primes whose product is N, in ascending order and each as
    often as it divides N. N is at least 2.
  idea: Divide by each trial divisor as often as it goes, up to the square root.
  code: |
    prime_factors(N, Factors) :- factors(N, 2, Factors).
    factors(N, D, [N]) :- D * D > N, !.
    factors(N, D, [D|Rest]) :- N mod D =:= 0, !, M is N // D, factors(M, D, Rest).
    factors(N, D, Factors) :- E is D + 1, factors(N, E, Factors).
  answers:
    "prime_factors(12, X)": "[2,2,3]"
    "prime_factors(97, X)": "[97]"
    "prime_factors(49, X)": "[7,7]"
    "prime_factors(360, X)": "[2,2,2,3,3,5]"
    "prime_factors(10403, X)": "[101,103]"

dijkstra:
  task: >-
    Define dijkstra(Edges, Start, Goal, Cost). Edges is a list of directed edges edge(From, To, Weight) with positive
    weights, which may form cycles. Cost is the least total weight of a path from Start to Goal. A path exists.
  idea: Settle the nearest unsettled node until it is the goal.
  code: |
    dijkstra(Edges, Start, Goal, Cost) :- settle([0-Start], [], Edges, Goal, Cost).
    settle([Cost-Goal|_], _, _, Goal, Cost) :- !.
    settle([_-Node|Queue], Done, Edges, Goal, Cost) :- memberchk(Node, Done), !, settle(Queue, Done, Edges, Goal, Cost).
    settle([Far-Node|Queue], Done, Edges, Goal, Cost) :-
        findall(Sum-Next, (member(edge(Node, Next, Weight), Edges), Sum is Far + Weight), Reached),
        append(Queue, Reached, All), keysort(All, Sorted),
        settle(Sorted, [Node|Done], Edges, Goal, Cost).
  answers:
    "dijkstra([edge(a,c,9),edge(a,b,2),edge(b,c,3)], a, c, X)": "5"
    "dijkstra([edge(a,b,1),edge(b,a,1),edge(b,c,8),edge(c,a,1)], a, c, X)": "9"
    "dijkstra([edge(a,b,4)], a, a, X)": "0"
    "dijkstra([edge(s,p,1),edge(s,q,4),edge(p,t,12),edge(p,q,2),edge(q,r,5),edge(r,t,3),edge(q,t,9)], s, t, X)": "11"

levenshtein-distance:
  task: >-
    Define levenshtein(A, B, D): D is the least number of single-character insertions, deletions and replacements that
    turn the atom A into the atom B. Each has at most 7 characters.
  idea: Take the cheapest of the three edits at the front, and remember the results.
  code: |
    :- table edits/3.
    levenshtein(A, B, D) :- atom_chars(A, As), atom_chars(B, Bs), edits(As, Bs, D).
    edits([], Bs, D) :- length(Bs, D).
    edits([A|As], [], D) :- length([A|As], D).
    edits([A|As], [B|Bs], D) :-
        ( A == B -> Cost = 0 ; Cost = 1 ),
        edits(As, Bs, Replace), edits(As, [B|Bs], Delete), edits([A|As], Bs, Insert),
        D is min(Replace + Cost, min(Delete, Insert) + 1).
  answers:
    "levenshtein(kitten, sitting, X)": "3"
    "levenshtein(same, same, X)": "0"
    "levenshtein('', four, X)": "4"
    "levenshtein(flaw, lawn, X)": "2"
    "levenshtein(ab, ba, X)": "2"

n-queens:
  task: >-
    Define queens(N, Rows). Rows lists, for each column of an N by N board, the row from 1 to N of its queen, such that
    no two queens share a row or a diagonal. Any solution will do. Fail if there is none. N is at most 8.
  idea: Place one queen at a time, on a free row that no earlier queen attacks.
  code: |
    queens(N, Rows) :- numlist(1, N, Free), place(Free, [], Rows).
    place([], Rows, Rows).
    place(Free, Placed, Rows) :-
        select(Row, Free, Rest), \+ (nth1(Gap, Placed, Other), abs(Row - Other) =:= Gap),
        place(Rest, [Row|Placed], Rows).
  answers: {"queens(1, X)": "[1]", "queens(3, _)": "false"}
  properties: {"queens(4, X)": "peaceful(4, X)", "queens(6, X)": "peaceful(6, X)", "queens(8, X)": "peaceful(8, X)"}
  checks: |
    peaceful(N, Rows) :-
        numlist(1, N, All), msort(Rows, All),
        \+ (nth1(I, Rows, A), nth1(J, Rows, B), I < J, abs(A - B) =:= J - I).

ackermann:
  task: >-
    Define ackermann(M, N, R): R is A(M, N), where A(0, N) = N + 1, A(M, 0) = A(M - 1, 1), and otherwise
    A(M, N) = A(M - 1, A(M, N - 1)).
  idea: Write one clause for each equation.
  code: |
    ackermann(0, N, R) :- !, R is N + 1.
    ackermann(M, 0, R) :- !, L is M - 1, ackermann(L, 1, R).
    ackermann(M, N, R) :- L is M - 1, K is N - 1, ackermann(M, K, Inner), ackermann(L, Inner, R).
  answers: {"ackermann(2, 3, X)": "9", "ackermann(0, 0, X)": "1", "ackermann(3, 0, X)": "5", "ackermann(3, 4, X)": "125"}

balanced-brackets:
  task: >-
    Define balanced(Text). Text is an atom made of the characters [ and ]. Succeed exactly when every bracket pairs
    with one of the other kind, the opening one first. The empty atom is balanced.
  idea: Track the depth, which must never be negative and must end at 0.
  code: |
    balanced(Text) :- atom_chars(Text, Chars), foldl(depth, Chars, 0, 0).
    depth('[', Before, After) :- After is Before + 1.
    depth(']', Before, After) :- Before > 0, After is Before - 1.
  answers:
    "balanced('[[][]]')": "true"
    "balanced('')": "true"
    "balanced('[][[]]')": "true"
    "balanced('][')": "false"
    "balanced('[[]')": "false"
    "balanced('[]][[]')": "false"

knights-tour:
  task: >-
    Define knights_tour(N, Tour). Tour lists every square of an N by N board once, as Row-Column with both from 1 to N.
    It starts at 1-1, and each square is a knight's move from the one before. Any tour will do. N is 1, 5 or 6.
  idea: Backtrack, trying first the squares with the fewest onward moves.
  code: |
    knights_tour(N, Tour) :- Left is N * N - 1, extend(Left, N, [1-1], Path), reverse(Path, Tour).
    extend(0, _, Path, Path) :- !.
    extend(Left, N, [Here|Seen], Path) :-
        findall(Count-Next, (jump(N, Seen, Here, Next), aggregate_all(count, jump(N, [Here|Seen], Next, _), Count)), Options),
        keysort(Options, Sorted), member(_-Square, Sorted),
        Fewer is Left - 1, extend(Fewer, N, [Square,Here|Seen], Path).
    jump(N, Seen, R-C, S-D) :-
        member(Down/Right, [1/2, 2/1, -1/2, -2/1, 1/(-2), 2/(-1), -1/(-2), -2/(-1)]),
        S is R + Down, D is C + Right, between(1, N, S), between(1, N, D), \+ memberchk(S-D, Seen).
  answers: {"knights_tour(1, X)": "[1-1]"}
  properties: {"knights_tour(5, X)": "tour(5, X)", "knights_tour(6, X)": "tour(6, X)"}
  checks: |
    tour(N, Tour) :-
        Tour = [1-1|_], findall(R-C, (between(1, N, R), between(1, N, C)), Board), msort(Tour, Board),
        forall(nextto(A-B, P-Q, Tour), abs((A - P) * (B - Q)) =:= 2).

merge-sort:
  task: >-
    Define merge_sort(List, Sorted): Sorted holds the integers of List in ascending order, duplicates included.
    Split the list in two, sort each half and merge them.
  idea: Deal the items into two lists, sort both and merge.
  code: |
    merge_sort([A,B|Rest], Sorted) :-
        !, deal([A,B|Rest], Odd, Even), merge_sort(Odd, Left), merge_sort(Even, Right), join(Left, Right, Sorted).
    merge_sort(Short, Short).
    deal([], [], []).
    deal([A|Rest], [A|Odd], Even) :- deal(Rest, Even, Odd).
    join([], Bs, Bs) :- !.
    join(As, [], As) :- !.
    join([A|As], [B|Bs], [A|Rest]) :- A =< B, !, join(As, [B|Bs], Rest).
    join(As, [B|Bs], [B|Rest]) :- join(As, Bs, Rest).
  answers:
    "merge_sort([4,2,3,1], X)": "[1,2,3,4]"
    "merge_sort([], X)": "[]"
    "merge_sort([7], X)": "[7]"
    "merge_sort([8,-1,8,3,0,-6,3], X)": "[-6,-1,0,3,3,8,8]"

roman-numerals:
  task: >-
    Define roman_value(Numeral, N): N is the value of the Roman numeral Numeral, an upper-case atom such as 'XIV'.
  idea: Add the digits, but subtract each that stands before a greater one.
  code: |
    roman_value(Numeral, N) :- atom_chars(Numeral, Chars), maplist(digit, Chars, Digits), total(Digits, N).
    digit(Char, Value) :- memberchk(Char-Value, ['I'-1, 'V'-5, 'X'-10, 'L'-50, 'C'-100, 'D'-500, 'M'-1000]).
    total([], 0).
    total([A|Rest], N) :- total(Rest, M), ( Rest = [B|_], A < B -> N is M - A ; N is M + A ).
  answers:
    "roman_value('XLII', X)": "42"
    "roman_value('III', X)": "3"
    "roman_value('MCMXCIV', X)": "1994"
    "roman_value('MDCLXVI', X)": "1666"
    "roman_value('CDIX', X)": "409"

longest-common-subsequence:
  task: >-
    Define lcs(As, Bs, Common): Common is a longest list whose items occur, in order but not necessarily side by side,
    in both of the lists As and Bs. Any longest one will do. Each list has at most 8 items.
  idea: Keep equal heads; otherwise drop either head and take the longer result.
  code: |
    lcs([A|As], [A|Bs], [A|Common]) :- !, lcs(As, Bs, Common).
    lcs([A|As], [B|Bs], Common) :-
        !, lcs(As, [B|Bs], One), lcs([A|As], Bs, Other), length(One, M), length(Other, N),
        ( M >= N -> Common = One ; Common = Other ).
    lcs(_, _, []).
  answers: {"lcs([a,b,c], [a,c], X)": "[a,c]", "lcs([a,b], [c,d], X)": "[]"}
  properties:
    "lcs([a,b,c,b,d,a,b], [b,d,c,a,b,a], X)": "length(X, 4), within(X, [a,b,c,b,d,a,b]), within(X, [b,d,c,a,b,a])"
    "lcs([g,a,c], [a,g,c,a,t], X)": "length(X, 2), within(X, [g,a,c]), within(X, [a,g,c,a,t])"
  checks: |
    within([], _).
    within([A|As], List) :- append(_, [A|Rest], List), within(As, Rest).

huffman-coding:
  task: >-
    Define huffman(Counts, Codes). Counts lists at least two pairs Symbol-Count. Codes has a pair Symbol-Bits for each
    symbol, in any order, where Bits is a list of 0 and 1. No code begins another, and the sum of each count times its
    code's length is as small as it can be.
  idea: Join the two lightest groups again and again, putting a bit before each of their codes.
  code: |
    huffman(Counts, Codes) :- findall(N-[Symbol-[]], member(Symbol-N, Counts), Groups), build(Groups, Codes).
    build([_-Codes], Codes) :- !.
    build(Groups, Codes) :-
        keysort(Groups, [M-Left, N-Right|Rest]), Sum is M + N,
        findall(S-[Bit|Bits], (member(Bit-Side, [0-Left, 1-Right]), member(S-Bits, Side)), Joined),
        build([Sum-Joined|Rest], Codes).
  properties:
    "huffman([a-3,b-1], X)": "optimal([a-3,b-1], 4, X)"
    "huffman([a-1,b-1,c-1,d-1], X)": "optimal([a-1,b-1,c-1,d-1], 8, X)"
    "huffman([p-2,q-8,r-1,s-4], X)": "optimal([p-2,q-8,r-1,s-4], 25, X)"
    "huffman([a-45,b-13,c-12,d-16,e-9,f-5], X)": "optimal([a-45,b-13,c-12,d-16,e-9,f-5], 224, X)"
  checks: |
    optimal(Counts, Cost, Codes) :-
        pairs_keys(Counts, Symbols), pairs_keys_values(Codes, Coded, Words), msort(Coded, Symbols),
        forall(member(Word, Words), (is_list(Word), subtract(Word, [0,1], []))),
        \+ (select(Short, Words, Others), member(Long, Others), append(Short, _, Long)),
        findall(Bits, (member(S-N, Counts), member(S-Code, Codes), length(Code, L), Bits is N * L), Costs),
        sum_list(Costs, Cost).

game-of-24:
  task: >-
    Define solve24(Numbers, Expr). Numbers lists four integers. Expr is an unevaluated term, such as (1+2+3)*4, that
    uses each of them once, in any order, with the binary operators +, -, * and /, and equals 24 in exact arithmetic.
    Any such term will do. Fail if there is none.
  idea: Replace any two values by their combination until one is left, computing with rationals.
  code: |
    solve24(Numbers, Expr) :- pairs_keys_values(Items, Numbers, Numbers), reduce(Items, Expr).
    reduce([Value-Expr], Expr) :- Value =:= 24.
    reduce(Items, Expr) :-
        select(A-P, Items, Others), select(B-Q, Others, Rest),
        member(Sum-Term, [(A+B)-(P+Q), (A-B)-(P-Q), (A*B)-(P*Q), (A rdiv B)-(P/Q)]),
        \+ (Term = _/_, B =:= 0), Value is Sum, reduce([Value-Term|Rest], Expr).
  answers: {"solve24([1,1,1,1], _)": "false"}
  properties:
    "solve24([4,7,8,8], X)": "makes24([4,7,8,8], X)"
    "solve24([2,3,5,9], X)": "makes24([2,3,5,9], X)"
    "solve24([3,3,8,8], X)": "makes24([3,3,8,8], X)"
  checks: |
    makes24(Numbers, Expr) :- exact(Expr, Value, Used), msort(Used, Numbers), Value =:= 24.
    exact(N, N, [N]) :- integer(N), !.
    exact(Expr, Value, Used) :-
        Expr =.. [Op, P, Q], memberchk(Op-Exact, [(+)-(+), (-)-(-), (*)-(*), (/)-(rdiv)]),
        exact(P, A, Ps), exact(Q, B, Qs), append(Ps, Qs, Used), Sum =.. [Exact, A, B], Value is Sum.
