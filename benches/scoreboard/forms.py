"""The statements that real programs write, each beside an expert's calls. The array `t` is the expert's work space."""

from statements import Form

NN, TN, NT = "c(m,n) a(m,k) b(k,n)", "c(m,n) a(k,m) b(k,n)", "c(m,n) a(m,k) b(n,k)"
MV, TV, VM = "y(m) a(m,k) x(k)", "y(m) a(k,m) x(k)", "y(n) x(k) a(k,n)"


def gemm(operations: str = "NN", alpha: str = "one", beta: str = "zero") -> str:
    first, second = operations[0], operations[1]
    a_height, b_height = "m" if first == "N" else "k", "k" if second == "N" else "n"
    return f"GEMM('{first}', '{second}', m, n, k, {alpha}, a, {a_height}, b, {b_height}, {beta}, c, m)"


def gemv(operation: str = "N", alpha: str = "one", beta: str = "zero") -> str:
    rows, columns = ("m", "k") if operation == "N" else ("k", "m")
    return f"GEMV('{operation}', {rows}, {columns}, {alpha}, a, {rows}, x, 1, {beta}, y, 1)"


PLAIN = Form("c = matmul(a, b)", NN, gemm(), "a b c nn")
FIRST_TRANSPOSED = Form("c = matmul(transpose(a), b)", TN, gemm("TN"))
SECOND_TRANSPOSED = Form("c = matmul(a, transpose(b))", NT, gemm("NT"), "a b c nt")
MATRIX_VECTOR = Form("y = matmul(a, x)", MV, gemv(), "a x y nn")
TRANSPOSED_VECTOR = Form("y = matmul(transpose(a), x)", TV, gemv("T"), "x a y row")
VECTOR_MATRIX = Form("y = matmul(x, a)", VM, "GEMV('T', k, n, one, a, k, x, 1, zero, y, 1)", "x a y nn")

ADD = Form("c = c + matmul(a, b)", NN, gemm(beta="one"))
SUBTRACT = Form("c = c - matmul(a, b)", NN, gemm(alpha="-one", beta="one"))
ADD_TRANSPOSED = Form("c = c + matmul(transpose(a), b)*det*w", TN, gemm("TN", "det*w", "one"))
SUBTRACT_TRANSPOSED = Form("c = c - matmul(a, transpose(b))", NT, gemm("NT", "-one", "one"))
BLEND = Form("c = beta*c + alpha*matmul(a, b)", NN, gemm(alpha="alpha", beta="beta"))
ADD_VECTOR = Form("y = y + matmul(a, x)", MV, gemv(beta="one"))
ADD_TRANSPOSED_VECTOR = Form("y = y + matmul(transpose(a), x)", TV, gemv("T", beta="one"))
SUBTRACT_SCALED_VECTOR = Form("y = y - w*matmul(a, x)", MV, gemv(alpha="-w", beta="one"))
LU_UPDATE = Form(
    "c(k+1:, k+1:) = c(k+1:, k+1:) - matmul(c(k+1:, :k), c(:k, k+1:))",
    "c(k+m,k+n)",
    "GEMM('N', 'N', m, n, k, -one, c(k+1,1), k+m, c(1,k+1), k+m, one, c(k+1,k+1), k+m)",
)

BIAS = Form("y = matmul(a, x) + d", f"{MV} d(m)", f"y = d; {gemv(beta='one')}")
RESIDUAL = Form("y = d - matmul(a, x)", f"{MV} d(m)", f"y = d; {gemv(alpha='-one', beta='one')}")
OFFSET = Form("c = d + alpha*matmul(a, b)", f"{NN} d(m,n)", f"c = d; {gemm(alpha='alpha', beta='one')}")
SCALED = Form("c = alpha*matmul(a, b)", NN, gemm(alpha="alpha"))
NEGATED = Form("y = -matmul(a, x)", MV, gemv(alpha="-one"))
COMMUTATOR = Form(
    "c = matmul(a, b) - matmul(b, a)", NN, f"{gemm()}; GEMM('N', 'N', m, n, k, -one, b, m, a, k, one, c, m)"
)
VECTOR_SUM = Form(
    "y = matmul(a, x) + matmul(b, z)",
    f"{MV} b(m,k) z(k)",
    f"{gemv()}; GEMV('N', m, k, one, b, m, z, 1, one, y, 1)",
)

ADJOINT = Form("c = matmul(conjg(transpose(a)), b)", TN, gemm("CN"))
ADD_ADJOINT = Form("c = c + matmul(a, transpose(conjg(b)))", NT, gemm("NC", beta="one"))
ADJOINT_VECTOR = Form("y = matmul(conjg(transpose(a)), x)", TV, gemv("C"))

GRAM = Form("c = matmul(transpose(a), a)", "c(n,n) a(k,n)", "SYRK('U', 'T', n, k, one, a, k, zero, c, n); MIRROR")
OUTER_GRAM = Form("c = matmul(a, transpose(a))", "c(n,n) a(n,k)", "SYRK('U', 'N', n, k, one, a, n, zero, c, n); MIRROR")
# At this size SYRK costs more than it saves.
SMALL_GRAM = Form(GRAM.code, GRAM.arrays, "GEMM('T', 'N', n, n, k, one, a, k, a, k, zero, c, n)")
HERMITIAN_GRAM = Form(
    "c = matmul(conjg(transpose(a)), a)",
    GRAM.arrays,
    "HERK('U', 'C', n, k, real(one), a, k, real(zero), c, n); MIRROR",
)

D_TIMES_B = "GEMM('N', 'N', k, n, k, one, d, k, b, k, zero, t, k)"
STIFFNESS = Form(
    "c = c + w*matmul(transpose(b), matmul(d, b))",
    "c(n,n) b(k,n) d(k,k) t(k,n)",
    f"{D_TIMES_B}; GEMM('T', 'N', n, n, k, w, b, k, t, k, one, c, n)",
)
STIFFNESS_FROM_LEFT = Form(
    "c = c + matmul(matmul(transpose(b), d), b)*det*w",
    "c(n,n) b(k,n) d(k,k) t(n,k)",
    "GEMM('T', 'N', n, k, k, one, b, k, d, k, zero, t, n); GEMM('N', 'N', n, n, k, det*w, t, n, b, k, one, c, n)",
)
CHANGE_OF_BASIS = Form(
    "c = matmul(conjg(transpose(b)), matmul(d, b))",
    STIFFNESS.arrays,
    f"{D_TIMES_B}; GEMM('C', 'N', n, n, k, one, b, k, t, k, zero, c, n)",
)
CHAIN = Form(
    "c = matmul(a, matmul(d, b))",
    f"{NN} d(k,k) t(k,n)",
    f"{D_TIMES_B}; GEMM('N', 'N', m, n, k, one, a, m, t, k, zero, c, m)",
)
VECTOR_CHAIN = Form(
    "y = matmul(a, matmul(d, x))",
    f"{MV} d(k,k) t(k)",
    "GEMV('N', k, k, one, d, k, x, 1, zero, t, 1); GEMV('N', m, k, one, a, m, t, 1, zero, y, 1)",
)
QUADRATIC = Form(
    "s(1) = dot_product(z, matmul(a, x))",
    "s(1) a(m,k) x(k) z(m) t(m)",
    "GEMV('N', m, k, one, a, m, x, 1, zero, t, 1); s(1) = dot_product(z, t)",
)

ROTATE = Form("x = matmul(r, x)", "x(m) r(m,m)", rotates=True)
ROTATE_COLUMNS = Form("c = matmul(r, c)", "c(m,n) r(m,m)", rotates=True)
ROTATE_ROWS = Form("c = matmul(c, r)", "c(m,n) r(n,n)", rotates=True)
ROTATE_TENSOR = Form("c = matmul(r, matmul(c, transpose(r)))", "c(m,m) r(m,m)", rotates=True)
ROTATE_EACH = Form("do i = 1, n; x(:,i) = matmul(r, x(:,i)); end do", "x(m,n) r(m,m)", rotates=True)

STRIDED = Form(PLAIN.code, NN, strided=True)
STRIDED_VECTOR = Form(MATRIX_VECTOR.code, MV, strided=True)
STRIDED_SECTION = Form("y = matmul(a, x(::2))", "y(m) a(m,k) x(2*k)")
EACH_ROW = Form("do i = 1, n; y(i,:) = matmul(a, x(i,:)); end do", "y(n,m) a(m,k) x(n,k)")
EACH_ELEMENT = Form("do i = 1, n; y(:,i) = matmul(a(:,:,i), x(:,i)); end do", "y(m,n) a(m,k,n) x(k,n)")
CORNER = Form("c(:m,:n) = matmul(a(:m,:k), b(:k,:n))", "c(m+3,n) a(m+3,k) b(k+3,n)")
