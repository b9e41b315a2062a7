// What reductions and softmax share. Each works on runs of `count` values. A work-group takes several runs,
// and `sharers` of its threads take each, in turns, and then combine their findings in a tree.

STRUCT(RunParameters) {
  int4 loops[4];  // over the runs, innermost first: the extent, and the stride in in0 and in out0
  int source_offset, result_offset, source_step, result_step;
  int count, part_count, sharers, interleaved;  // if interleaved, neighbouring threads take neighbouring runs
  int cut_loop, unused_a, unused_b;               // a loop whose runs are parts of one long run, or -1
  float scale;
};
PARAMETERS(RunParameters)

STRUCT(Share) {
  int from, to;
  int count;    // 0 for a thread past the last run, which must still reach each barrier
  int turn;     // among the sharers
  int spacing;  // of the sharers' local ids
  bool leads;
};

FUNCTION Share share_of(USES_BUFFERS int group, int thread) {
  const int runs = GROUP_SIZE / p.sharers;
  Share share;
  share.spacing = p.interleaved != 0 ? runs : 1;
  share.turn = thread / share.spacing % p.sharers;
  share.from = p.source_offset;
  share.to = p.result_offset;
  share.count = p.count;
  int rest = group * runs + (p.interleaved != 0 ? thread % runs : thread / p.sharers);
  FOR(level, 4) {
    const int4 loop = p.loops[level];
    const int position = rest % loop.x;
    rest /= loop.x;
    share.from += position * loop.y;
    share.to += position * loop.z;
    if (level == p.cut_loop) share.count = min(p.count - position * p.part_count, p.part_count);
  }
  if (rest > 0) share.count = 0;
  share.leads = rest == 0 && share.turn == 0;
  return share;
}

// Runs `combine`, which may use `other`, until each run's leader has taken in all its sharers.
#define IN_A_TREE(share, combine)                                      \
  for (int gap = GROUP_SIZE / 2; gap > 0; gap /= 2) {                  \
    BARRIER();                                                         \
    const int other = LOCAL_ID + gap * share.spacing;                  \
    if (share.turn < gap && gap < p.sharers) { combine; }              \
  }
