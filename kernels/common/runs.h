// What reductions, softmax and normalisation share. Each works on runs of `count` values. A work-group takes several
// runs, and `sharers` of its threads take each, in turns, and then combine their findings in a tree.

STRUCT(RunShape) {
  int4 loops[4];  // over the runs, innermost first: the extent, and the stride in in0, in out0, and in any other input
  int source_offset, result_offset, source_step, result_step;
  int count, part_count, sharers, interleaved;  // if interleaved, neighbouring threads take neighbouring runs
  int cut_loop, unused_a, unused_b, unused_c;   // a loop whose runs are parts of one long run, or -1
};

STRUCT(Share) {
  int from, to, other;
  int count;    // 0 for a thread past the last run, which must still reach each barrier
  int turn;     // among the sharers
  int spacing;  // of the sharers' local ids
  bool leads;
};

FUNCTION Share share_of(RunShape shape, int group, int thread) {
  const int runs = GROUP_SIZE / shape.sharers;
  Share share;
  share.spacing = shape.interleaved != 0 ? runs : 1;
  share.turn = thread / share.spacing % shape.sharers;
  share.from = shape.source_offset;
  share.to = shape.result_offset;
  share.other = 0;
  share.count = shape.count;
  int rest = group * runs + (shape.interleaved != 0 ? thread % runs : thread / shape.sharers);
  FOR(level, 4) {
    const int4 loop = shape.loops[level];
    const int position = rest % loop.x;
    rest /= loop.x;
    share.from += position * loop.y;
    share.to += position * loop.z;
    share.other += position * loop.w;
    if (level == shape.cut_loop) share.count = min(shape.count - position * shape.part_count, shape.part_count);
  }
  if (rest > 0) share.count = 0;
  share.leads = rest == 0 && share.turn == 0;
  return share;
}

// Over this thread's positions in its run. The kernel's parameters have their RunShape as `runs`.
#define FOR_EACH_TURN(i, share) for (int i = share.turn; i < share.count; i += p.runs.sharers)
#define VALUE_AT(share, i) LOAD(in0, share.from + i * p.runs.source_step)
#define LEADER_OF(share) (LOCAL_ID - share.turn * share.spacing)

// Runs `combine`, which may use `other`, until each run's leader has taken in all its sharers.
#define IN_A_TREE(share, combine)                                      \
  for (int gap = GROUP_SIZE / 2; gap > 0; gap /= 2) {                  \
    BARRIER();                                                         \
    const int other = LOCAL_ID + gap * share.spacing;                  \
    if (share.turn < gap && gap < p.runs.sharers) { combine; }         \
  }
