! c = matmul(a, b) of batches, for every kind of left-hand side.
program targets
  use fmatmul
  implicit none
  type holder
    real(8), allocatable :: c(:, :, :)
  end type
  real(8) :: a(2, 3, 4), b(3, 3, 4), d(2, 2), fixed(2, 3, 4), wanted(2, 3, 4), twice(2, 3, 4)
  real(8), target :: wide(2, 6, 4, 2)
  real(8), allocatable, target :: made(:, :, :)
  real(8), pointer :: view(:, :, :)
  type(holder) :: held(2)
  integer :: i

  a = reshape([(mod(7*i, 11), i = 1, size(a))], shape(a))
  b = reshape([(mod(5*i, 13), i = 1, size(b))], shape(b))
  d = reshape([1, 2, 3, 4], shape(d))
  do i = 1, 4
    wanted(:, :, i) = matmul(a(:, :, i), b(:, :, i))
    twice(:, :, i) = matmul(d, wanted(:, :, i))
  end do

  fixed = matmul(a, b); call expect(fixed, wanted)
  fixed = matmul(d, fixed); call expect(fixed, twice)
  fixed = matmul(2*d, wanted); call expect(fixed, 2*twice)
  call matmul_update(fixed, a, b, beta=1, op_a='N'); call expect(fixed, 2*twice + wanted)
  fixed = matmul(real(a), real(b)); call expect(fixed, wanted)

  made = matmul(a, b); call expect(made, wanted)
  made = matmul(made(:, :, 2:3), b(:, :, 1)); call expect(made(:, :, 2:), spread(matmul(wanted(:, :, 3), b(:, :, 1)), 3, 1))
  made = matmul(a(:, :, 5:), b(:, :, 5:)); if (any(shape(made) /= [2, 3, 0])) error stop 'not empty'
  deallocate (made); allocate (made(0:1, 3, -1:2)); view => made
  made = matmul(a, b); call expect(view, wanted)
  if (any(lbound(made) /= [0, 1, -1])) error stop 'the bounds moved'
  i = 2; held(i)%c = matmul(a, b); call expect(held(2)%c, wanted)

  wide = -1; wide(:, 6:1:-2, :, i) = matmul(a, b); call expect(wide(:, 6:1:-2, :, 2), wanted)
  if (count(wide == -1) /= size(wide) - size(wanted)) error stop 'a stray store'
  view => wide(:, :3, :, 1); view = matmul(a, b)
  view(:, :, 4:1:-1) = matmul(d, view); call expect(wide(:, :3, 4:1:-1, 1), twice)
  print '(a)', 'PASS'
contains
  subroutine expect(found, right)
    real(8), intent(in) :: found(:, :, :), right(:, :, :)
    if (any(shape(found) /= shape(right))) error stop 'a wrong shape'
    if (any(found /= right)) error stop 'a wrong product'
  end subroutine
end program
