! Usage: shapes FORM M K  K' N  M' N'. Multiplies M x K by K' x N into M' x N', and prints all of the result.
program shapes
  implicit none
  real(8), allocatable :: a(:,:), b(:,:), c(:,:), v(:), r(:)
  character(20) :: form, word
  integer(8) :: e(6)
  integer :: i
  call get_command_argument(1, form)
  do i = 1, 6
    call get_command_argument(i + 1, word)
    read (word, *) e(i)
  end do
  allocate(a(e(1),e(2)), b(e(3),e(4)), c(e(5),e(6)), r(e(5)))
  if (size(a, kind=8) > 0) a = 2
  if (size(b, kind=8) > 0) b = 3
  c = -1; r = -1
  print '(a)', 'buffered output'
  ! The second call may take a shortcut, which the first has opened.
  v = [1d0]
  v = matmul(v, spread(v, 1, 1))
  select case (form)
  case ('new');     c = matmul(a, b)
  case ('matrix');  c(:,:) = matmul(a, b)
  case ('column');  r(:) = matmul(a, b(:,1))
  case ('row');     r(:) = matmul(a(1,:), b)
  case ('logical'); call logical_product(a > 0, b > 0, c)
  end select
  print '(*(i0, 1x))', shape(c), lbound(c), nint(c), nint(r)
contains
  subroutine logical_product(x, y, z)
    logical, intent(in) :: x(:,:), y(:,:)
    real(8), intent(out) :: z(:,:)
    logical :: truth(size(z,1), size(z,2))
    truth = .false.
    truth = matmul(x, y)
    z = merge(1, 0, truth)
  end subroutine
end program
