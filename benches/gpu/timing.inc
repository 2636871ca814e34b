! Times the contenders in turn on one square product of type ELEMENT(WP), and checks each result.
  use contest
  implicit none
  private
  public :: time_all
contains
  subroutine time_all(n, contenders)
    integer, intent(in) :: n
    character(*), intent(in) :: contenders(:)
    ELEMENT(WP), allocatable, target :: a(:,:), b(:,:), c(:,:)
    real(8) :: times(most_rounds, size(contenders)), started
    integer :: rounds(size(contenders)), who
    logical :: adds

    allocate(a(n,n), b(n,n))
    call fill(a, 1); call fill(b, 2)
    rounds = 0
    do while (any([(wants_more(times(:rounds(who), who)), who = 1, size(contenders))]))
      do who = 1, size(contenders)
        if (.not. wants_more(times(:rounds(who), who))) cycle
        if (allocated(c)) deallocate(c)
        adds = contenders(who) == 'update'
        if (adds .or. index(contenders(who), '/reused') > 0) allocate(c(n,n), source=a)
        started = seconds()
        call multiply(contenders(who), c, a, b)
        rounds(who) = rounds(who) + 1
        times(rounds(who), who) = seconds() - started
        if (allocated(c) .and. rounds(who) <= 2) call check(c, a, b, adds)
      end do
    end do
    do who = 1, size(contenders)
      call report(NAME, n, contenders(who), times(:rounds(who), who))
    end do
  end subroutine

  subroutine multiply(contender, c, a, b)
    character(*), intent(in) :: contender
    ELEMENT(WP), allocatable, intent(inout) :: c(:,:)
    ELEMENT(WP), contiguous, intent(in) :: a(:,:), b(:,:)
    if (index(contender, 'matmul') == 1) then
      c = matmul(a, b)
    else if (contender == 'update') then
      c = c + matmul(a, b)
    else if (contender == 'device') then
      call on_device_only(LETTER, size(a,1))
    else
      if (.not. allocated(c)) allocate(c, mold=a)
      if (contender == 'xt') then
        call cublas_xt(LETTER, size(a,1), c, a, b)
      else
        call copy_cublas_copy(LETTER, size(a,1), c, a, b)
      end if
    end if
  end subroutine

  ! Irregular values in [-0.5, 0.5), made faster than by RANDOM_NUMBER.
  subroutine fill(x, seed)
    ELEMENT(WP), contiguous, intent(out) :: x(:,:)
    integer, intent(in) :: seed
    real(8) :: down(size(x,1)), across(size(x,2)), t
    integer :: i, j
    call random_number(down); call random_number(across)
    do j = 1, size(x,2)
      do i = 1, size(x,1)
        t = (1000 + seed) * down(i) * across(j)
        t = t - int(t) - 0.5d0
        x(i,j) = cmplx(t, t * down(i), WP)
      end do
    end do
  end subroutine

  ! With `adds`, the result began as a copy of `a`.
  subroutine check(c, a, b, adds)
    ELEMENT(WP), intent(in) :: c(:,:), a(:,:), b(:,:)
    logical, intent(in) :: adds
    integer :: i, j, n
    n = size(c,1)
    do j = n, 1, -max(1, n / 37)
      i = 1 + mod(j * 7919, n)
      if (abs(c(i,j) - merge(1, 0, adds) * a(i,j) - sum(a(i,:) * b(:,j))) <= n * epsilon(real(1, WP))) cycle
      error stop 'a contender gave a wrong product'
    end do
  end subroutine
#undef ELEMENT
#undef WP
#undef NAME
#undef LETTER
