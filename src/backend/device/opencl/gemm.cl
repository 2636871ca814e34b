// c = alpha * a * b + beta * c for a batch of products, in OpenCL C 1.2. The build defines:
//
//   KIND, IS_COMPLEX          Fortran's kind, 2, 3, 4 or 8, and whether an element has two parts
//   TILE_M, TILE_N, TILE_K    a work-group computes TILE_M x TILE_N sums, TILE_K terms at a time
//   ITEM_M, ITEM_N            each work-item keeps ITEM_M x ITEM_N of them in registers
//
// Every sum is one chain of fused multiply-adds, in order, so its bits depend on none of the sizes.

#pragma OPENCL FP_CONTRACT OFF
#define INLINE static inline __attribute__((always_inline))
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// A pack is the 16 bytes that a GPU moves in one instruction.
#if KIND == 8
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double part;
typedef double2 pair;
typedef double2 pack;
#define PARTS_IN_PACK 2
#else
typedef float part;
typedef float2 pair;
typedef float4 pack;
#define PARTS_IN_PACK 4
#endif

#if IS_COMPLEX
typedef pair element;
#define WIDTH (PARTS_IN_PACK / 2)
INLINE element add_product(element sum, element x, element y) {
  return (element)(fma(-x.y, y.y, fma(x.x, y.x, sum.x)), fma(x.y, y.x, fma(x.x, y.y, sum.y)));
}
INLINE element conjugate_if(bool wanted, element x) { return (element)(x.x, wanted ? -x.y : x.y); }
// A factor of one must not meet an infinite part with its zero.
INLINE element scale(pair by, element x) {
  if (by.x == 1 && by.y == 0) return x;
  return (element)(fma(by.x, x.x, -by.y * x.y), fma(by.x, x.y, by.y * x.x));
}
#else
typedef part element;
#define WIDTH PARTS_IN_PACK
INLINE element add_product(element sum, element x, element y) { return fma(x, y, sum); }
INLINE element conjugate_if(bool wanted, element x) { return x; }
INLINE element scale(pair by, element x) { return by.x * x; }
#endif

// Kinds 2 and 3 are only storage, so they need no cl_khr_fp16.
#if KIND == 2
typedef ushort stored;
typedef ushort4 stored_pack;
INLINE pack widen(stored_pack x) { return vload_half4(0, (private const half *)&x); }
INLINE stored_pack narrow(pack x) {
  stored_pack rounded;
  vstore_half4_rte(x, 0, (private half *)&rounded);
  return rounded;
}
#elif KIND == 3
typedef ushort stored;
typedef ushort4 stored_pack;
INLINE pack widen(stored_pack x) { return as_float4(convert_uint4(x) << 16); }
INLINE stored_pack narrow(pack x) {
  uint4 bits = as_uint4(x), to_even = bits + 0x7fff + (bits >> 16 & 1);
  return convert_ushort4(select(to_even, bits | 0x400000, isnan(x)) >> 16);
}
#else
typedef element stored;
typedef pack stored_pack;
INLINE pack widen(stored_pack x) { return x; }
INLINE stored_pack narrow(pack x) { return x; }
#endif

typedef union { pack whole; element at[WIDTH]; } Pack;
typedef union { stored_pack whole; stored at[WIDTH]; } StoredPack;

// The first `count` elements of a pack, which may be none or more than all. The rest are zero.
INLINE stored_pack read_some(global const stored *from, int count) {
  StoredPack some = {0};
  EACH(e, WIDTH) if (e < count) some.at[e] = from[e];
  return some.whole;
}

#define ITEMS_M (TILE_M / ITEM_M)
#define ITEMS_N (TILE_N / ITEM_N)
#define ITEMS (ITEMS_M * ITEMS_N)

// A line is a row of a or a column of b. A slab is TILE_K terms of a tile's lines. In local memory
// it lies term by term, with one spare pack after each to spread the writes over the banks.
#define PACKS_PER_TERM(lines) ((lines) / WIDTH + 1)
#define PACKS_PER_ITEM(lines) ((lines) * TILE_K / WIDTH / ITEMS)

// Bits of an operand's `form`.
#define TERMS_ADJOIN 1
#define CONJUGATED 2

// One work-item's share in bringing an operand to local memory, slab by slab.
typedef struct {
  global const stored *next;
  long to_next_pack, to_next_slab;
  // Its first pack is at `along` in the run numbered `across`. A run is contiguous in global memory.
  int along, across, runs_apart;
  int lines_left;
  bool terms_adjoin, conjugated, reads_whole_packs;
} Reader;

INLINE Reader start_reader(global const stored *block, long start, int leading, int form,
                           int first_line, int all_lines, const int lines) {
  const int item = get_local_id(0);
  Reader r;
  r.terms_adjoin = form & TERMS_ADJOIN;
  r.conjugated = form & CONJUGATED;
  r.along = r.terms_adjoin ? item * WIDTH % TILE_K : item * WIDTH % lines;
  r.across = r.terms_adjoin ? item * WIDTH / TILE_K : item * WIDTH / lines;
  r.runs_apart = r.terms_adjoin ? ITEMS * WIDTH / TILE_K : ITEMS * WIDTH / lines;
  r.lines_left = all_lines - first_line;
  r.reads_whole_packs = ((start | leading) & (WIDTH - 1)) == 0 && r.lines_left >= lines;
  r.next = block + start + (long)first_line * (r.terms_adjoin ? leading : 1)
      + (long)r.across * leading + r.along;
  r.to_next_pack = (long)r.runs_apart * leading;
  r.to_next_slab = (long)TILE_K * (r.terms_adjoin ? 1 : leading);
  return r;
}

// From global memory to registers. Terms beyond the last are zero in both operands, so they never
// meet an infinity. Lines beyond the last give sums that are never stored.
INLINE void fetch(Reader *r, stored_pack *held, int terms_left, const int lines) {
  if (r->reads_whole_packs && terms_left >= TILE_K) {
    EACH(p, PACKS_PER_ITEM(lines))
      held[p] = *(global const stored_pack *)(r->next + p * r->to_next_pack);
  } else {
    const int in_run = (r->terms_adjoin ? terms_left : r->lines_left) - r->along;
    const int runs = (r->terms_adjoin ? r->lines_left : terms_left) - r->across;
    EACH(p, PACKS_PER_ITEM(lines))
      held[p] = read_some(r->next + p * r->to_next_pack, p * r->runs_apart < runs ? in_run : 0);
  }
  r->next += r->to_next_slab;
}

INLINE Pack unpack(const Reader *r, stored_pack held) {
  Pack x = {widen(held)};
  EACH(e, WIDTH) x.at[e] = conjugate_if(r->conjugated, x.at[e]);
  return x;
}

// From registers to local memory.
INLINE void deposit(const Reader *r, const stored_pack *held, local Pack *slab, const int lines) {
  const int pitch = PACKS_PER_TERM(lines);
  if (r->terms_adjoin) {
    local element *first = (local element *)(slab + r->along * pitch) + r->across;
    EACH(p, PACKS_PER_ITEM(lines)) {
      const Pack x = unpack(r, held[p]);
      EACH(e, WIDTH) first[e * pitch * WIDTH + p * (ITEMS * WIDTH / TILE_K)] = x.at[e];
    }
  } else {
    local Pack *first = slab + r->across * pitch + r->along / WIDTH;
    EACH(p, PACKS_PER_ITEM(lines))
      first[p * (ITEMS * WIDTH / lines) * pitch].whole = unpack(r, held[p]).whole;
  }
}

// Finishes the first `count` of a pack of sums in one column.
INLINE void finish(global stored *c, Pack sums, int count, bool is_aligned, pair alpha, pair beta) {
  const bool is_whole = is_aligned && count >= WIDTH;
  EACH(e, WIDTH) sums.at[e] = scale(alpha, sums.at[e]);
  if (beta.x != 0 || beta.y != 0) {
    const Pack old = {widen(is_whole ? *(global stored_pack *)c : read_some(c, count))};
    EACH(e, WIDTH) sums.at[e] += scale(beta, old.at[e]);
  }
  const StoredPack result = {narrow(sums.whole)};
  if (is_whole) {
    *(global stored_pack *)c = result.whole;
  } else {
    EACH(e, WIDTH) if (e < count) c[e] = result.at[e];
  }
}

// A matrix starts `start` elements into its block, and then `spacing` more for each product of the
// batch, or as many as its list says. Work-groups count through the tiles of one product after
// another, from those named by `first_member` and `first_tile`.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void gemm(
    global stored *restrict c, long c_start, long c_spacing, int c_leading,
    global const stored *restrict a, long a_start, long a_spacing, int a_leading,
    global const long *a_list, int a_form,
    global const stored *restrict b, long b_start, long b_spacing, int b_leading,
    global const long *b_list, int b_form,
    int m, int k, int n, pair alpha, pair beta, uint first_member, uint first_tile) {
  // Two of each, so that one barrier a slab is enough.
  local Pack a_slabs[2][TILE_K * PACKS_PER_TERM(TILE_M)];
  local Pack b_slabs[2][TILE_K * PACKS_PER_TERM(TILE_N)];

  const uint tiles_down = (uint)(m - 1) / TILE_M + 1, tiles_across = (uint)(n - 1) / TILE_N + 1;
  const uint tile = first_tile + get_group_id(0), strip = tile / tiles_down;
  const uint member = first_member + strip / tiles_across;
  const int first_row = tile % tiles_down * TILE_M, first_col = strip % tiles_across * TILE_N;
  a_start += a_list ? a_list[member] : member * a_spacing;
  b_start += b_list ? b_list[member] : member * b_spacing;
  Reader of_a = start_reader(a, a_start, a_leading, a_form, first_row, m, TILE_M);
  Reader of_b = start_reader(b, b_start, b_leading, b_form, first_col, n, TILE_N);

  // An item's packs are spread over the tile. Neighbours read the same pack of a, and next
  // neighbours the same of b, which local memory serves at twice the rate.
  const int item = get_local_id(0);
  const int down = item / 2 % ITEMS_M, across = item / 2 / ITEMS_M * 2 + item % 2;

  element sums[ITEM_N][ITEM_M];
  EACH(j, ITEM_N) EACH(i, ITEM_M) sums[j][i] = 0;
  stored_pack a_held[PACKS_PER_ITEM(TILE_M)], b_held[PACKS_PER_ITEM(TILE_N)];
  fetch(&of_a, a_held, k, TILE_M);
  fetch(&of_b, b_held, k, TILE_N);
  for (int terms_left = k, side = 0; terms_left > 0; side ^= 1) {
    deposit(&of_a, a_held, a_slabs[side], TILE_M);
    deposit(&of_b, b_held, b_slabs[side], TILE_N);
    barrier(CLK_LOCAL_MEM_FENCE);
    // The next slab is on its way while this one is multiplied.
    terms_left -= TILE_K;
    if (terms_left > 0) {
      fetch(&of_a, a_held, terms_left, TILE_M);
      fetch(&of_b, b_held, terms_left, TILE_N);
    }
    local const Pack *a_own = a_slabs[side] + down, *b_own = b_slabs[side] + across;
    EACH(term, TILE_K) {
      Pack x[ITEM_M / WIDTH], y[ITEM_N / WIDTH];
      EACH(i, ITEM_M / WIDTH) x[i].whole = a_own[term * PACKS_PER_TERM(TILE_M) + i * ITEMS_M].whole;
      EACH(j, ITEM_N / WIDTH) y[j].whole = b_own[term * PACKS_PER_TERM(TILE_N) + j * ITEMS_N].whole;
      EACH(j, ITEM_N) EACH(i, ITEM_M)
        sums[j][i] = add_product(sums[j][i], x[i / WIDTH].at[i % WIDTH], y[j / WIDTH].at[j % WIDTH]);
    }
  }

  c_start += member * c_spacing;
  const bool is_aligned = ((c_start | c_leading) & (WIDTH - 1)) == 0;
  global stored *corner = c + c_start + (long)first_col * c_leading + first_row;
  EACH(j, ITEM_N) EACH(i, ITEM_M / WIDTH) {
    const int row = (down + i * ITEMS_M) * WIDTH;
    const int col = (across + j / WIDTH * ITEMS_N) * WIDTH + j % WIDTH;
    Pack own;
    EACH(e, WIDTH) own.at[e] = sums[j][i * WIDTH + e];
    if (col < n - first_col)
      finish(corner + (long)col * c_leading + row, own, m - first_row - row, is_aligned, alpha, beta);
  }
}
