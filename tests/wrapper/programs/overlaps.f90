! Prints how many of its products the kernels must leave to the library.
module statements
contains
  subroutine rotate(c, r, x, d)
    real(8), pointer, intent(in) :: c(:,:), x(:,:), d(:,:)
    real(8), intent(in) :: r(3,3)
    c = d + matmul(r, x)
  end subroutine

  subroutine square(a)
    real(8), intent(inout) :: a(8,8)
    a = a - matmul(transpose(a), a)
  end subroutine
end module

program overlaps
  use statements
  implicit none
  real(8), allocatable, target :: room(:,:)
  real(8) :: r(3,3), a(8,8), wanted(8,8)
  integer :: i, j, calls
  r = reshape([(i, i = 1, 9)], [3, 3])
  calls = 0
  ! The first columns of c, x and d.
  call check(40, 1, 41, 81, .false.)
  call check(40, 41, 1, 81, .false.)
  call check(40, 1, 1, 1, .false.)
  call check(40, 2, 1, 81, .true.)
  call check(40, 40, 1, 81, .true.)
  call check(40, 1, 40, 81, .true.)
  call check(40, 2, 81, 1, .true.)
  call check(1000000, 1, 1000001, 1, .true.)

  a = reshape([(mod(i, 5), i = 1, 64)], [8, 8])
  forall (i = 1:8, j = 1:8) wanted(i,j) = a(i,j) - sum(a(:,i)*a(:,j))
  call square(a)
  if (any(a /= wanted)) error stop 'wrong square'
  print '(i0)', calls
contains
  subroutine check(n, c, x, d, is_for_library)
    integer, intent(in) :: n, c, x, d
    logical, intent(in) :: is_for_library
    real(8), allocatable :: expected(:,:)
    real(8), pointer :: cp(:,:), xp(:,:), dp(:,:)
    allocate (room(3, max(c, x, d) + n))
    forall (i = 1:3, j = 1:size(room, 2)) room(i,j) = mod(i*i + j, 11)
    expected = room
    do j = 0, n - 1; do i = 1, 3
      expected(i, c + j) = room(i, d + j) + sum(r(i,:)*room(:, x + j))
    end do; end do
    cp => room(:, c:c + n - 1); xp => room(:, x:x + n - 1); dp => room(:, d:d + n - 1)
    call rotate(cp, r, xp, dp)
    if (any(room /= expected)) error stop 'wrong rotation'
    if (is_for_library) calls = calls + 1
    deallocate (room)
  end subroutine
end program
