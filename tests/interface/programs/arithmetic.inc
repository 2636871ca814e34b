  use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan
  use fmatmul
  use reference
  implicit none
  integer, intent(in) :: m, k, n, p
  ELEMENT :: a(m, k, p), b(k, n, p), c(m, n, p), at(k, m, p), d(m, k, 1), e(k, n, 1), f(m, n, 1), alpha
  ELEMENT :: wide(2*m, k, 2*p), spaced(m, 3*n, p), square(k, k, 1)
  ELEMENT, allocatable :: made(:, :, :)
  complex(8) :: za(m, k, p), zb(k, n, p), zd(m, k, 1), ze(k, n, 1), ab(m, n, p), de(m, n, 1)
  type(device_matrix) :: da, db, dc, dd, dv

  a = batch(m, k, p, 1); b = batch(k, n, p, 2); d = batch(m, k, 1, 3); e = batch(k, n, 1, 4)
  square = batch(k, k, 1, 5); alpha = (2, -3)
  za = a; zb = b; zd = d; ze = e
  at = conjg(flipped(za))
  ab = loops(za, zb, p); de = loops(zd, ze, 1)
  wide = 7; wide(2*m:1:-2, :, 1::2) = a

  made = matmul(a, b)
  CHECK(all(shape(made) == [m, n, p]) .and. all(made == ab))
  c = matmul(d(:, :, 1), b); CHECK(all(c == loops(zd, zb, p)))
  c = matmul(a, e(:, :, 1)); CHECK(all(c == loops(za, ze, p)))
  spaced = 7; spaced(:, 2::3, p:1:-1) = matmul(wide(2*m:1:-2, :, 1::2), b)
  CHECK(all(spaced(:, 2::3, p:1:-1) == ab) .and. all(spaced(:, ::3, :) == 7))
  made = b; made = matmul(square(:, :, 1), made); CHECK(all(made == loops(square + (0d0, 0d0), zb, p)))

  c = ieee_value(0.0, ieee_quiet_nan)
  call matmul_update(c, a, b, beta=0); CHECK(all(c == ab))
  call matmul_update(c, at, b, alpha, -2.0, op_a='c'); CHECK(all(c == (alpha - 2)*ab))
  call matmul_update(c, d(:, :, 1), b); CHECK(all(c == loops(zd, zb, p)))
  call matmul_update(spaced(:, 2::3, :), a, transpose(e(:, :, 1)), op_b='T')
  CHECK(all(spaced(:, 2::3, :) == loops(za, ze, p)) .and. all(spaced(:, ::3, :) == 7))
  f = 1; call matmul_update(f(:, :, 1), d(:, :, 1), e(:, :, 1), beta=alpha); CHECK(all(f == de + alpha))
  call matmul_update(f(:, n, 1), d(:, :, 1), e(:, n, 1), 2_8); CHECK(all(f(:, n, 1) == 2*de(:, n, 1)))
  if (m > 0) then
    call matmul_update(f(m, :, 1), d(m, :, 1), e(:, :, 1)); CHECK(all(f(m, :, 1) == de(m, :, 1)))
  end if

  da = to_device(wide(2*m:1:-2, :, 1::2)); db = to_device(b); dd = to_device(d(:, :, 1))
  CHECK(all(shape(da) == [m, k, p]) .and. all(shape(transpose(dd)) == [k, m]))
  dc = matmul(da, db)
  call to_host(dc, spaced(:, 2::3, :)); CHECK(all(spaced(:, 2::3, :) == ab) .and. all(spaced(:, ::3, :) == 7))
  call matmul_update(dc, to_device(at), db, alpha, -2d0, op_a='C')
  call to_host(dc, c); CHECK(all(c == (alpha - 2)*ab))
  call to_host(matmul(dd, db), c); CHECK(all(c == loops(zd, zb, p)))
  call to_host(matmul(conjg(transpose(to_device(at))), to_device(e(:, :, 1))), c); CHECK(all(c == loops(za, ze, p)))

  f = ieee_value(0.0, ieee_quiet_nan); dc = to_device(f(:, :, 1))
  call matmul_update(dc, dd, to_device(e(:, :, 1)), beta=0.0)
  call to_host(dc, f(:, :, 1)); CHECK(all(f == de))
  call matmul_update(dv, dd, to_device(e(:, n, 1)), alpha, beta=0)
  call to_host(dv, f(:, 1, 1)); CHECK(all(shape(dv) == [m]) .and. all(f(:, 1, 1) == alpha*de(:, n, 1)))
  if (m > 0) then
    call to_host(matmul(to_device(d(m, :, 1)), to_device(e(:, :, 1))), f(1, :, 1))
    CHECK(all(f(1, :, 1) == de(m, :, 1)))
  end if
end subroutine
#undef ELEMENT
