USE_uchar
USE_ushort
USE_float
#define INPUTS(X) X(float, in1) X(ushort, in4)
#define OUTPUTS(X) X(float, out8)
#define INDICES(X) X(Index, index0)
#define SCALARS(X) X(float, scalar2) X(float, scalar6)
#define LIMITS(X) X(Index, limit0)
INLINE void evaluate(OPERANDS, const Position at, Work* work) {
  const boolN v0 = within(INDEX(index0), args->limit0);
  const floatN v1 = LOAD_WHERE(float, in1, v0, 0);
  const floatN v2 = SCALAR(float, scalar2);
  const floatN v3 = v1 * v2;
  const floatN v4 = from_half(LOAD_WHERE(ushort, in4, v0, 0));
  const floatN v5 = v3 + v4;
  const floatN v6 = SCALAR(float, scalar6);
  const floatN v7 = choose_float(v0, v5, v6);
  work->out8 = v7;
}
