! The argument chooses a statement, which must stop with the message beside it.
program errors
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), c(:, :), v(:), tall(:, :), wide(:, :)
  real(8) :: rotation(3, 3), point(3)
  character(2) :: argument
  integer :: choice

  call get_command_argument(1, argument)
  read (argument, *) choice
  allocate (a(2, 3), b(4, 5), c(2, 2), v(7), source=1d0)
  allocate (tall(2_8**merge(28, 32, choice == 7), 0), wide(0, 2_8**merge(28, 32, choice == 7)))
  rotation = 1
  select case (choice)
  case (1)
    c = matmul(a, b) ! stops: unacceptable operand shapes (2x3, 4x5)
  case (2)
    print *, sum(matmul(a, v)) ! stops: unacceptable operand shapes (2x3, 7)
  case (3)
    c(:, :) = matmul(a, c) ! stops: unacceptable operand shapes (2x3, 2x2)
  case (4)
    point = matmul(rotation, v) ! stops: unacceptable operand shapes (3x3, 7)
  case (5)
    point = point + matmul(2 * v, rotation) ! stops: unacceptable operand shapes (7, 3x3)
  case (6)
    a(:, :) = matmul(c, c) ! stops: the result has shape 2x3, but the product has shape 2x2
  case (7)
    c = matmul(tall, wide) ! stops: could not allocate memory for result
  case (8)
    call show(matmul(tall, wide)) ! stops: could not allocate memory for result
  end select
  print *, a, c, point
contains
  subroutine show(x)
    real(8), intent(in) :: x(:, :)
    print *, x(1, 1)
  end
end
