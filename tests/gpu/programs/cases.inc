! The cases for one result type: ELEMENT, of kind WP. OTHER is a type that it absorbs, and CONJ
! conjugates if the type is complex.
#define WIDE(x) cmplx(x, kind=8)
  use, intrinsic :: ieee_arithmetic
#ifdef __flang__
  use entry_point
#endif
  use reference
  implicit none
  private
  public :: run
contains

  ! Cases with one extent take it as `n`.
  subroutine run(name, m, k, n)
    character(*), intent(in) :: name
    integer, intent(in) :: m, k, n
    select case (name)
    case ('layouts'); call layouts(m, k, n)
    case ('statements'); call statements(m, k, n)
    case ('precision'); call precision(n)
    case ('exceptions'); call exceptions(n)
    case ('modes'); call modes(n)
#ifdef __flang__
    case ('updates'); call updates(m, k, n)
    case ('update_flags'); call update_flags(n)
    case ('late_infinity'); call late_infinity(n)
#endif
    case default; call expect(.false., 'unknown case ' // name)
    end select
  end subroutine

  ! Every way for operands and result to lie in memory.
  subroutine layouts(m, k, n)
    integer, intent(in) :: m, k, n
    type :: tagged
      ELEMENT(WP) :: value
      integer(1) :: tag
    end type
    ELEMENT(WP), allocatable :: a(:,:), b(:,:), c(:,:), at(:,:), bt(:,:), room(:,:), vector(:)
    OTHER, allocatable :: other(:,:)
    type(tagged), allocatable :: records(:,:)
    complex(8), allocatable :: wide_a(:,:), wide_b(:,:)
    real(WP), parameter :: untouched = 0.5
    character(40) :: label

    write (label, '(a, 3(1x, i0))') NAME, m, k, n
    a = whole_numbers(m, k); wide_a = a; at = transpose(a)
    b = whole_numbers(k, n); wide_b = b; bt = transpose(b)

    c = matmul(a, b); call check('plain')
    c = matmul(transpose(at), b); call check('first transposed')
    c = matmul(a, transpose(bt)); call check('second transposed')
    c = matmul(transpose(at), transpose(bt)); call check('both transposed')

    allocate(room(2*m + 1, k + 2))
    room = untouched; room(2:m+1, 2:k+1) = a
    c = matmul(room(2:m+1, 2:k+1), b); call check('a block')
    room = untouched; room(2*m:2:-2, k:1:-1) = a
    c = matmul(room(2*m:2:-2, k:1:-1), b); call check('every other row, reversed')
    deallocate(room)

    allocate(records(k,n)); records%value = b
    c = matmul(a, records%value); call check('a component')

    allocate(room(2*m + 1, n + 2)); room = untouched
    call assign(room(2:2*m:2, n+1:2:-1), a, b)
    c = room(2:2*m:2, n+1:2:-1); call check('into a section')
    call expect(count(room /= untouched) == m * n, trim(label) // ': wrote outside a section')

    vector = matmul(a, b(:,n))
    call expect_exact(WIDE(reshape(vector, [m, 1])), wide_a, wide_b(:,n:n), trim(label) // ': by a vector')
    vector = matmul(a(m,:), b)
    call expect_exact(WIDE(reshape(vector, [1, n])), wide_a(m:m,:), wide_b, trim(label) // ': a vector by')

    other = a; wide_a = other
    c = matmul(other, b); call check('mixed, first converted')
    other = bt; wide_a = a; wide_b = transpose(other)
    c = matmul(a, transpose(other)); call check('mixed, second converted and transposed')
  contains
    subroutine check(what)
      character(*), intent(in) :: what
      call expect_exact(WIDE(c), wide_a, wide_b, trim(label) // ': ' // what)
      c = untouched
    end subroutine
  end subroutine

  subroutine assign(c, a, b)
    ELEMENT(WP), intent(out) :: c(:,:)
    ELEMENT(WP), intent(in) :: a(:,:), b(:,:)
    c = matmul(a, b)
  end subroutine

  ! Whole statements, as people write them: factors, addends and conjugates.
  subroutine statements(m, k, n)
    integer, intent(in) :: m, k, n
    ELEMENT(WP), allocatable :: a(:,:), b(:,:), c(:,:), d(:,:), at(:,:), bt(:,:)
    ELEMENT(WP) :: alpha, beta, zero
    ELEMENT(WP), parameter :: one = 1
    character(40) :: label

    write (label, '(a, 3(1x, i0))') NAME, m, k, n
    alpha = (2, -1); beta = (-3, 2); zero = 0
    a = whole_numbers(m, k); at = transpose(a)
    b = whole_numbers(k, n); bt = transpose(b)
    d = whole_numbers(m, n); c = d

    c = c + matmul(a, b); call check(one, a, b, one, 'added')
    c = c - matmul(a, b); call check(-one, a, b, one, 'subtracted')
    c = beta * c + alpha * matmul(a, b); call check(alpha, a, b, beta, 'both scaled')
    c = alpha * matmul(a, b); call check(alpha, a, b, zero, 'scaled')
    c = zero
    c = d - alpha * matmul(a, b); call check(-alpha, a, b, one, 'a residual')
    c = c + matmul(CONJ(a), b); call check(one, CONJ(a), b, one, 'first conjugated')
    c = matmul(a, CONJ(b)); call check(one, a, CONJ(b), zero, 'second conjugated')
    c = c - alpha * matmul(CONJ(transpose(at)), transpose(CONJ(bt)))
    call check(-alpha, CONJ(a), CONJ(b), one, 'both adjoint')

    c(m,n) = ieee_value(real(1, WP), ieee_quiet_nan)
    c = zero * c + matmul(a, b)
    call expect(count(c /= c) == 1 .and. c(m,n) /= c(m,n), trim(label) // ': zero times a NaN')
  contains
    subroutine check(factor, x, y, weight, what)
      ELEMENT(WP), intent(in) :: factor, x(:,:), y(:,:), weight
      character(*), intent(in) :: what
      call expect_exact(WIDE(c - weight * d), WIDE(factor * x), WIDE(y), trim(label) // ': ' // what)
      c = d
    end subroutine
  end subroutine

#ifdef __flang__
  ! Every transpose and conjugate of both operands, with the factors, signs and addends in turn.
  subroutine updates(m, k, n)
    integer, intent(in) :: m, k, n
    ELEMENT(WP), allocatable, target :: a(:,:), b(:,:), c(:,:), d(:,:), x(:,:), y(:,:), room(:,:)
    ELEMENT(WP) :: alpha, beta, factor, weight
    integer, parameter :: operations(4) = [transpose_x, transpose_y, conjugate_x, conjugate_y]
    integer :: trial, flags, bit
    character(60) :: label

    alpha = (2, -1); beta = (-3, 2)
    a = whole_numbers(m, k); b = whole_numbers(k, n); d = whole_numbers(m, n)
    allocate(room(2*m, n))
    do trial = 0, 15
      write (label, '(a, 3(1x, i0), a, i0)') NAME, m, k, n, ': update ', trial
      flags = sum(operations, mask=[(btest(trial, bit), bit = 0, 3)])
      x = a; y = b; c = d
      if (btest(trial, 0)) x = transpose(x)
      if (btest(trial, 1)) y = transpose(y)
      if (btest(trial, 2)) x = CONJ(x)
      if (btest(trial, 3)) y = CONJ(y)
      select case (mod(trial, 5))
      case (0)
        call fmatmul_update(c, x, y, addend=c, line=0, flags=flags)
        factor = 1; weight = 1
      case (1)
        call fmatmul_update(c, x, y, c, alpha, beta, line=0, flags=flags + negate_product)
        factor = -alpha; weight = beta
      case (2)
        c = ieee_value(real(1, WP), ieee_quiet_nan)
        call fmatmul_update(c, x, y, alpha=alpha, line=0, flags=flags)
        factor = alpha; weight = 0
      case (3)
        room = ieee_value(real(1, WP), ieee_quiet_nan)
        call fmatmul_update(room(::2, n:1:-1), x, y, d, beta=beta, line=0, flags=flags + negate_addend)
        c = room(::2, n:1:-1)
        factor = 1; weight = -beta
      case (4)
        call fmatmul_update(c, x, y, line=0, flags=flags)
        factor = 1; weight = 0
      end select
      call expect_exact(WIDE(c - weight * d), WIDE(factor * a), WIDE(b), trim(label))
    end do
  end subroutine

  ! The sums are finite, so the card computes them. What alpha and beta then raise reaches the
  ! caller from any thread, and nothing else does.
  subroutine update_flags(n)
    integer, intent(in) :: n
    ELEMENT(WP), allocatable, target :: a(:,:), b(:,:), c(:,:)
    ELEMENT(WP), parameter :: eight = 8, zero = 0
    logical :: raised(size(ieee_usual))
    integer :: at
    allocate(a(n,n), b(n,n), c(n,n))
    a = 1; b = 1
    do at = 1, n, n / 2
      c = 1; c(at,at) = huge(real(1, WP)) / 4
      call ieee_set_flag(ieee_usual, .false.)
      call fmatmul_update(c, a, b, c, alpha=eight, line=0, flags=0)
      call ieee_get_flag(ieee_usual, raised)
      call expect(.not. any(raised), NAME // ': a false flag')
      call fmatmul_update(c, a, b, c, beta=eight, line=0, flags=0)
      call ieee_get_flag(ieee_overflow, raised(1))
      call expect(raised(1) .and. count(.not. ieee_is_finite(real(c, WP))) == 1, NAME // ': beta overflows')
    end do
    call fmatmul_update(c, a, b, c, beta=zero, line=0, flags=0)
    call ieee_get_flag(ieee_invalid, raised(1))
    call expect(raised(1) .and. count(c /= c) == 1 .and. count(c == n) == n * n - 1, NAME // ': zero times c')
  end subroutine

  ! The card has delivered most columns when it meets an infinity, and the CPU does the rest.
  subroutine late_infinity(n)
    integer, intent(in) :: n
    ELEMENT(WP), allocatable, target :: a(:,:), b(:,:), c(:,:)
    ELEMENT(WP), parameter :: two = 2, zero = 0
    logical :: raised
    allocate(a(n,n), b(n,n), c(n,n))
    a = 1; b = 1; c = 1; b(1,n-3) = ieee_value(real(1, WP), ieee_positive_inf)
    call ieee_set_flag(ieee_usual, .false.)
    call fmatmul_update(c, a, b, c, zero, two, line=0, flags=0)
    call ieee_get_flag(ieee_invalid, raised)
    call expect(raised .and. all(c(:,n-3) /= c(:,n-3)), NAME // ': zero times an infinite product')
    call expect(count(c == 2) == n * (n - 1), NAME // ': scaled twice, or not at all')
  end subroutine
#endif

  ! Moving columns about must keep every bit. TF32 would shorten the mantissas, fixed-point emulation
  ! would lose the small elements of a row, and the three-product method the small complex parts.
  subroutine precision(n)
    integer, intent(in) :: n
    ELEMENT(WP), allocatable :: a(:,:), b(:,:), c(:,:)
    complex(8), allocatable :: graded(:,:)
    integer :: j
    allocate(b(n,n)); b = 0
    graded = fractions(n, n)
    graded%im = graded%im * 1d-6
    do j = 1, n
      b(n + 1 - j, j) = 1
      graded(:,j) = graded(:,j) * 2d0**(-mod(j, 60))
    end do
    a = graded
    a(1,:) = a(1,:) * tiny(real(1, WP))
    c = matmul(a, b)
    call expect(all(c == a(:, n:1:-1)), NAME // ': a permutation lost bits')

    a = fractions(n, n); b = fractions(n, n)
    c = matmul(a, b)
    call expect_close(WIDE(c), WIDE(a), WIDE(b), epsilon(real(1, WP)) / 2d0, NAME // ': rounding error')
  end subroutine

  ! A result that is not finite comes with its flag, wherever the one such element lies.
  subroutine exceptions(n)
    integer, intent(in) :: n
    ELEMENT(WP), allocatable :: a(:,:), b(:,:), c(:,:)
    logical :: raised
    integer :: at
    allocate(a(n,n), b(n,n))
    do at = 1, n, n / 2
      a = 1; b = 1; a(at,1) = huge(real(1, WP)) / 4; b(1,at) = 8
      call ieee_set_flag(ieee_usual, .false.)
      c = matmul(a, b)
      call ieee_get_flag(ieee_overflow, raised)
      call expect(raised .and. count(.not. ieee_is_finite(real(c, WP))) == 1, NAME // ': overflow')
    end do

    a = 1; b = 0; a(n,n) = ieee_value(real(1, WP), ieee_positive_inf)
    call ieee_set_flag(ieee_usual, .false.)
    c = matmul(a, b)
    call ieee_get_flag(ieee_invalid, raised)
    call expect(raised .and. all(c(n,:) /= c(n,:)) .and. all(c(:n-1,:) == 0), NAME // ': invalid')
  end subroutine

  subroutine modes(n)
    integer, intent(in) :: n
    ELEMENT(WP), allocatable :: a(:,:), b(:,:), c(:,:)
    allocate(a(n,n), b(n,n))
    a = 0; b = 1; a(:,1) = 1; a(:,n) = epsilon(real(1, WP)) / 8
    call ieee_set_rounding_mode(ieee_up)
    c = matmul(a, b)
    call ieee_set_rounding_mode(ieee_nearest)
    call expect(all(real(c, WP) > 1), NAME // ': rounding upwards')
  end subroutine
#undef ELEMENT
#undef WP
#undef OTHER
#undef CONJ
#undef NAME
#undef WIDE
