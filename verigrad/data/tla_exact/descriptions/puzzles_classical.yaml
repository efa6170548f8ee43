# Model-written descriptions of TLA-Prove's references.
WolfGoatCabbage:
  description: |
    Model the river puzzle whose four items are "farmer", "wolf", "goat" and "cabbage".

    The variables left and right are the sets of items on the two banks, and boat is "L" or "R", the bank where the boat
    lies. At the start all four items are in left, right is empty and boat is "L". A bank is safe if the farmer is on
    it, or if it holds neither the wolf together with the goat nor the goat together with the cabbage.

    The only step is a crossing. The farmer, who must be on the boat's bank, moves to the opposite bank alone or with
    one other item from his bank, and boat switches sides. A crossing is allowed only if both banks are safe afterwards.
    Crossings may go on after the puzzle is solved.

    Always: left and right are disjoint sets that together hold exactly the four items, boat is "L" or "R", and both
    banks are safe.

MissionariesCannibals:
  description: |
    Three missionaries and three cannibals cross a river in a boat for two.

    The numbers mL and cL count the missionaries and cannibals on the left bank, and mR and cR those on the right. The
    variable boat is "L" or "R". Initially mL and cL are 3, mR and cR are 0, and boat is "L". Call a bank safe when it
    has no missionaries, or at least as many missionaries as cannibals.

    Each step takes one or two people, in any mix that is available, from the boat's bank to the other one, adjusts the
    four counts accordingly and flips boat. Both banks must be safe after the step. Nothing stops when everyone is
    across.

    The invariants are that each count lies between 0 and 3, boat is "L" or "R", the missionaries add up to 3, the
    cannibals add up to 3, and both banks are safe.

TowersOfHanoi:
  description: |
    Specify the Towers of Hanoi with disks of sizes 1, 2 and 3, and pegs "A", "B" and "C".

    The single variable pegs maps each peg to the sequence of its disks, listed from bottom to top. Peg "A" starts with
    3, 2, 1 in that order, and the other two start empty.

    A step removes the last disk of a nonempty peg and appends it to a different peg, which must be empty or end in a
    larger disk. The third peg is untouched. Any such move is allowed at any time.

    It must always be true that pegs maps the three pegs to sequences of numbers from 1 to 3, that each sequence is
    strictly decreasing, and that the three lengths add up to 3.

JealousHusbands:
  description: |
    Three couples have to cross a river. The husbands are "h1", "h2" and "h3", and their wives are "w1", "w2" and "w3"
    respectively.

    Keep the sets of people on the banks in left and right, and the boat's side, "L" or "R", in boat. Everybody starts
    in left, with right empty and boat "L". A bank is acceptable if, for each wife on it, either her own husband is
    there or no husband is there at all.

    In a step, any one or two people on the boat's side move to the other side, and boat changes to that side, provided
    that both banks are acceptable afterwards. There is no further rule about who shares the boat, and no final state.

    Require always that left and right are sets of these people with nobody in both and nobody missing, that boat is "L"
    or "R", and that both banks are acceptable.

WaterJugs:
  description: |
    Model a 5-litre jug and a 3-litre jug. The variables big and small are the litres in them, and both start at 0.

    A step does one of the following:
    - fills one jug to its capacity, leaving the other as it is;
    - empties one jug, leaving the other as it is;
    - pours from either jug into the other until the source is empty or the destination is full, whichever comes first,
      spilling nothing.

    There is no goal at which play stops. The invariant is that big is a whole number from 0 to 5 and small a whole
    number from 0 to 3.

EightQueensSmall:
  description: |
    Queens are placed column by column on a board of 4 rows and 4 columns.

    The one variable, queens, is a sequence whose entry at each position is the row, from 1 to 4, of the queen in that
    column. It starts empty. Two queens attack each other if they have the same row, or if their rows are as far apart
    as their columns.

    While the sequence is shorter than 4, a step may append any row that leaves no two queens attacking each other.
    Queens are never taken back.

    In every state, queens must be a sequence of at most 4 numbers from 1 to 4 in which no two queens attack each other.

TicTacToeLegality:
  description: |
    Describe the taking of turns in tic-tac-toe, ignoring wins.

    A cell is a pair of a row and a column, each from 1 to 3. The variable board is a function from these nine pairs to
    "X", "O" or "_", the last meaning empty. The variable turn is "X" or "O". The game starts with every cell "_" and
    turn "X".

    A step writes the value of turn into any one empty cell, leaves the other cells alone and switches turn to the other
    mark. Play goes on until the board is full, even after three in a row.

    Always, board and turn have the types given, so the counts of the three kinds of cell total 9. When turn is "X" the
    board has equally many "X" and "O" cells, and when turn is "O" it has exactly one more "X" than "O".

Sudoku4x4:
  description: |
    Model the completion of a nearly finished 4 by 4 Sudoku.

    The variable grid is a function from pairs of row and column, in that order and each from 1 to 4, to a number from 0
    to 4, where 0 is a blank. The boxes are the four 2 by 2 quarters of the grid. Read from column 1 to column 4, the
    initial rows are:
    - row 1: 1, 2, 3, 4
    - row 2: 3, 4, 1, 2
    - row 3: 2, 1, 0, 3
    - row 4: 4, 0, 2, 0

    A step picks any one blank cell and writes in it a digit from 1 to 4 that does not yet occur in its row, its column
    or its box. All other cells keep their values.

    The invariants: grid has the type above, and no nonzero digit occurs twice in a row, in a column or in a box.

PegSolitaire:
  description: |
    Peg solitaire is played here on a line of holes numbered 1 to 7.

    The function board maps each hole to 1 if it has a peg and 0 if not, and the number moves counts the jumps made.
    Holes 1 to 6 start with pegs, hole 7 starts empty, and moves starts at 0.

    The only step is a jump, to the left or the right: a peg passes over a peg in the adjacent hole and lands in the
    empty hole just beyond, which must be on the board. The hole it left and the hole it passed become 0, the landing
    hole becomes 1, the other holes are unchanged, and moves increases by 1.

    It must always hold that board maps the seven holes to 0 or 1, that moves is a number from 0 to 6, that the number
    of pegs plus moves is 6, and that at least one peg remains.

RushHour:
  description: |
    Two cars slide on a 4 by 4 grid, whose cells are pairs of row and column, in that order, each from 1 to 4.

    The variable carA is the leftmost cell of a horizontal car of length 2, which also covers the next higher column in
    that row. The variable carB is the top cell of a vertical car of length 3, which also covers the next two higher
    rows in that column. Initially carA is at row 1, column 1, and carB is at row 1, column 4.

    A step either changes the column of carA by 1, up or down, or changes the row of carB by 1, up or down. The other
    car stays put. After the step the moved car must lie wholly on the grid and share no cell with the other.

    Invariants: carA is a pair with a row from 1 to 4 and a column from 1 to 3; carB is a pair with a row of 1 or 2 and
    a column from 1 to 4; and the cars cover no common cell.

ChessKingMoves:
  description: |
    A lone king walks on a 4 by 4 chessboard, keeping clear of two enemy rooks that never move.

    A square is a pair of numbers, row then column, each from 1 to 4. One rook stands at row 1, column 4, and the other
    at row 4, column 1. A square is safe if it shares neither a row nor a column with either rook; the rooks' own
    squares are not safe, so they cannot be captured.

    The only variable, king, is the king's square, which is row 2, column 2 at the start. In each step the king moves to
    any safe square of the board that is one step away horizontally, vertically or diagonally.

    The invariant is that king is always a square of the board and is safe.

KnightsTour:
  description: |
    Model a knight that tours a 4 by 4 board without returning to any square.

    Squares are pairs of numbers from 1 to 4. The variable pos is the knight's square and visited is a set of squares.
    The knight starts on the square whose coordinates are both 1, and visited starts with just that square.

    In a step the knight jumps to a square of the board that is not in visited and that differs from pos by 1 in one
    coordinate and by 2 in the other. That square becomes pos and is added to visited. There is no backtracking.

    At all times pos must be a square, visited must be a set of between 1 and 16 squares of the board, and pos must
    belong to visited.

LightsOut:
  description: |
    Write the Lights Out game on a 3 by 3 panel.

    Its one variable, grid, is a function from cells, which are pairs of numbers from 1 to 3, to the number 0 for off or
    1 for on. All lights begin at 0.

    Each step presses any one cell. That flips, between 0 and 1, the cell itself and those of its horizontal and
    vertical neighbours that are on the panel, with no wrapping at the edges. The other lights stay as they are.

    Always, grid maps exactly the nine cells to 0 or 1, and so at most 9 lights are on.

NQueensPlacement:
  description: |
    Specify a search for the four-queens problem that fills columns from left to right and never backtracks.

    The variable placement is a sequence of row numbers from 1 to 4, one for each column filled so far, and col is the
    next column, a number from 1 to 5. They start as the empty sequence and 1. A placement is peaceful when any two of
    its entries are different, and their distance in value is not the same as their distance in position.

    When col is at most 4, a step appends to placement any row that keeps it peaceful, and adds 1 to col. There are no
    other steps.

    These always hold: both variables have the types above, the length of placement is one less than col and at most 4,
    and placement is peaceful.

MazeRunner:
  description: |
    A runner wanders through a 4 by 4 maze.

    The sole variable pos is a pair, row first and column second, of numbers from 1 to 4. It starts at row 1, column 1.

    A step moves pos to a cell of the maze directly above, below, left or right, unless a wall lies between the two
    cells. There are two walls, and each blocks both directions. One separates row 2, column 2 from row 2, column 3. The
    other separates row 3, column 2 from row 4, column 2. The maze has no exit at which the runner stops.

    The invariant is that pos is always one of the sixteen cells.

RubiksFace:
  description: |
    Nine coloured stickers turn together, as on one side of a Rubik's cube.

    The variable face is a function from pairs of row and column, in that order and each from 1 to 3, to colours, which
    are the numbers 1 to 6. Initially, reading columns 1 to 3, row 1 holds 1, 2, 3; row 2 holds 4, 5, 6; and row 3 holds
    1, 2, 3.

    A step rotates the whole face about its centre by a quarter turn in either direction or by a half turn. Nothing else
    can happen.

    It must always hold that face maps the nine cells to colours from 1 to 6, that each of the colours 1, 2 and 3
    appears exactly twice, and that each of 4, 5 and 6 appears exactly once.

BlocksWorld:
  description: |
    A robot hand rearranges three blocks, "a", "b" and "c", on a table.

    The function on maps each block to what supports it: a block, "table" or "hand". The variable hand is the block
    being held, or "empty". At first every block is on "table" and hand is "empty". A block is clear when no block is on
    it.

    The steps, none of which affects any other block:
    - When hand is "empty", any clear block that is on "table" or on another block may be lifted. Its entry in on
      becomes "hand", and the variable hand becomes that block.
    - The held block may be put down. Its entry in on becomes "table", and hand becomes "empty".
    - The held block may be stacked on a different block that is clear. Its entry in on becomes that block, and hand
      becomes "empty".

    The following must always be true. Both variables have the types above. At most one block is on "hand". The variable
    hand is "empty" exactly when no block is on "hand", and otherwise the block that it names is on "hand". No block has
    more than one block directly on it.

RiverCrossingFamily:
  description: |
    Six people cross a river: the family, made up of "father", "mother", "child1" and "child2", and also "police" and
    "thief".

    The sets left and right hold the people on each bank, and boat is "L" or "R". All six start in left, right starts
    empty, and the boat starts at "L". A bank is unsafe only when it has "thief" and at least one family member but
    lacks "police".

    A step carries one or two people from the bank where the boat is to the opposite bank, and switches boat. At least
    one of them must be "father", "mother" or "police", and neither bank may be unsafe once they have landed. Steps
    remain possible after all have crossed.

    As invariants, left and right are sets that do not overlap and whose union is exactly the six people, boat is "L" or
    "R", and neither bank is unsafe.

ColoredHats:
  description: |
    Three prisoners, numbered 1 to 3, deduce the colours of their hats. The hats are fixed and are not part of the
    state: prisoners 1 and 2 wear "B" and prisoner 3 wears "W". Everyone knows that two hats are "B", and sees the hats
    of the higher-numbered prisoners.

    The only variable, guess, maps each prisoner to "?", "B" or "W", and starts as "?" for all three.

    There are two steps, each changing one entry of guess:
    - While the guess of prisoner 1 is "?", he may announce his deduction, which makes his guess "B".
    - Once the guess of prisoner 1 is no longer "?", and while that of prisoner 2 is still "?", prisoner 2 may announce
      his deduction, which makes his guess "B" too.

    Prisoner 3 never announces, so his guess stays "?".

    It must always hold that guess is a function from the three prisoners to those three strings, and that each
    prisoner's guess is either "?" or the colour of his own hat.
