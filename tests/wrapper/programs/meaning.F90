! Fused statements mean what Fortran says, unrolled, in loops and in the library. ELEMENT is the type.
! The wrapper must fuse each line that ends in "! fused", and no other.
module meaning
  use, intrinsic :: ieee_arithmetic
  implicit none
  ELEMENT, parameter :: one = 1
  integer, parameter :: p = kind(one)
  integer :: evaluations
contains
  function by_loops(a, b) result(c)
    ELEMENT, intent(in) :: a(:, :), b(:, :)
    ELEMENT :: c(size(a, 1), size(b, 2))
    integer :: i, j
    do concurrent (i = 1:size(c, 1), j = 1:size(c, 2))
      c(i, j) = sum(a(i, :) * b(:, j))
    end do
  end

  ELEMENT function counted()
    evaluations = evaluations + 1
    counted = 2
  end

  subroutine special_values(c, a, b, zero)
    ELEMENT :: c(:, :), a(:, :), b(:, :), zero
    c = ieee_value(0.0, ieee_positive_inf)
    c = zero * c + matmul(a, b) ! fused
    if (any(c == c)) error stop '0*c'
    c = 1
    b = ieee_value(0.0, ieee_quiet_nan)
    c = c + zero * matmul(a, b) ! fused
    if (any(c == c)) error stop '0*matmul'
  end

  subroutine scalars(c, a, b, d)
    ELEMENT :: c(:, :), a(:, :), b(:, :), d(:, :)
    c = d
    evaluations = 0
    c = counted() * c - counted() * matmul(a, b) ! fused
    if (evaluations /= 2 .or. any(c /= 2 * d - 2 * by_loops(a, b))) error stop 'once'
    c = d
    c = c(1, 1) * c + matmul(a, b) * c(1, 1) ! fused
    if (any(c /= d(1, 1) * (d + by_loops(a, b)))) error stop 'before the first store'
    c = matmul(a, b) * counted()
    if (any(c /= 2 * by_loops(a, b))) error stop 'after the product'
  end

  ! Combined, these scalars would overflow, underflow or divide by zero.
  subroutine extreme_factors(c, a, b, big, zero)
    ELEMENT :: c(:, :), a(:, :), b(:, :), big, zero
    ELEMENT :: x(size(a, 1), size(a, 2)), exact(size(c, 1), size(c, 2)), subnormal
    logical :: raised(4)
    exact = by_loops(a, b)
    x = a / big
    c = big
    subnormal = tiny(1.0_p) / 8
    call ieee_set_flag(ieee_all, .false.)
    c = c / big / big * big - matmul(x, b) * big * big ! fused
    if (any(c /= 1 - exact * big)) error stop 'overflow'
    c(:0, :) = matmul(a(:0, :), b) / zero ! fused
    call ieee_get_flag([ieee_usual, ieee_underflow], raised)
    if (any(raised)) error stop 'false flag'
    x = a * tiny(1.0_p)
    c = matmul(x, b) / subnormal ! fused
    if (any(c /= 8 * exact)) error stop 'subnormal divisor'
  end

  subroutine parentheses(c, a, b, big)
    ELEMENT :: c(:, :), a(:, :), b(:, :), big
    ELEMENT :: d(size(c, 1), size(c, 2))
    d = big
    c = (matmul(a, b) + d) - d
    if (any(real(c) /= 0)) error stop 'parentheses'
  end

  subroutine overlaps(whole, m, k)
    ELEMENT :: whole(:, :)
    integer :: m, k
    ELEMENT :: old(size(whole, 1), size(whole, 2)), wanted(m, m)
    old = whole
    wanted = old(k+1:k+m, k+1:k+m) - by_loops(old(k+1:k+m, :k), old(:k, k+1:k+m))
    whole(k+1:k+m, k+1:k+m) = whole(k+1:k+m, k+1:k+m) - matmul(whole(k+1:k+m, :k), whole(:k, k+1:k+m)) ! fused
    if (any(whole(k+1:k+m, k+1:k+m) /= wanted)) error stop 'trailing update'
    whole = old
    wanted = old(:m, :m) + by_loops(old(:m, :k), old(:k, :m))
    whole(:m, :m) = whole(:m, :m) + matmul(whole(:m, :k), whole(:k, :m)) ! fused
    if (any(whole(:m, :m) /= wanted)) error stop 'the result is an operand'
    whole = old
    whole(2:m+1, :m) = whole(:m, :m) + matmul(old(:m, :k), old(:k, :m)) ! fused
    if (any(whole(2:m+1, :m) /= wanted)) error stop 'shifted addend'
    whole = old
    wanted = spread(old(1, :m), 1, m) + by_loops(old(:m, :k), old(:k, :m))
    whole(:m, :m) = matmul(old(:m, :k), old(:k, :m)) + spread(whole(1, :m), 1, m) ! fused
    if (any(whole(:m, :m) /= wanted)) error stop 'the bias is in the result'
  end

  subroutine allocatables(a, b, d)
    ELEMENT :: a(:, :), b(:, :), d(:, :)
    ELEMENT, allocatable :: c(:, :)
    c = d - matmul(a, b) ! fused
    if (any(c /= d - by_loops(a, b))) error stop 'unallocated'
    deallocate (c)
    allocate (c(0:size(d, 1), 0:size(d, 2)), source=one)
    c = c(1:, 1:) + matmul(a, b) ! fused
    if (any(c /= 1 + by_loops(a, b)) .or. any(lbound(c) /= 1)) error stop 'reallocated'
    deallocate (c)
    allocate (c(0:size(d, 1) - 1, size(d, 2)), source=one)
    c = 3 * c + matmul(a(:, :0), b(:0, :)) ! fused
    if (any(c /= 3) .or. lbound(c, 1) /= 0) error stop 'empty inner extent'
  end

  subroutine check(m, k)
    integer :: m, k, i
    ELEMENT :: whole(m + k, m + k), a(m, k), b(k, m), c(m, m), d(m, m), big
    whole = reshape([(cmplx(mod(i * i, 7) + 1, mod(i, 3)), i = 1, size(whole))], shape(whole))
    a = whole(:m, :k)
    b = whole(m + 1:, k + 1:)
    d = whole(:m, :m)
    big = scale(1.0_p, maxexponent(1.0_p) * 5 / 8)
    call scalars(c, a, b, d)
    call extreme_factors(c, a, b, big, 0 * one)
    call parentheses(c, a, b, big)
    call overlaps(whole, m, k)
    call allocatables(a, b, d)
    call special_values(c, a, b, 0 * one)
  end
end module

program main
  use meaning
  call check(2, 2)
  call check(3, 1)
  call check(9, 7)
  call check(70, 300)
end
