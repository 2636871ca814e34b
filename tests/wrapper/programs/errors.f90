! The argument chooses a statement, which must stop with the message beside it.
program errors
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), c(:, :), v(:), tall(:, :), wide(:, :)
  real(8) :: rotation(3, 3), point(3)
  character(2) :: argument
  real :: single(4)
  integer :: counts(3, 3), pairs(3, 3) = 1, choice, m, none, i
  logical :: paths(3, 3), links(3, 3) = .true.

  call get_command_argument(1, argument)
  read (argument, *) choice
  allocate (a(2, 3), b(4, 5), c(2, 2), v(7), source=1d0)
  allocate (tall(2_8**merge(28, 32, choice == 7), 0), wide(0, 2_8**merge(28, 32, choice == 7)))
  rotation = 1
  m = size(c, 1)
  none = size(tall, 2)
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
  case (9)
    b(:m, :m + 1) = matmul(rotation, rotation) ! stops: the result has shape 2x3, but the product has shape 3x3
  case (10)
    point = v(:m) + 2 * matmul(rotation, point) ! stops: the added array has shape 2, but the product has shape 3
  case (11)
    v(:m) = point * matmul(transpose(rotation), point) ! stops: the result has shape 2, but the product has shape 3
  case (12)
    single(:m) = matmul(rotation, point) ! stops: the result has shape 2, but the product has shape 3
  case (13)
    b(:m, :m) = sin(matmul(c, a)) ! stops: the result has shape 2x2, but the product has shape 2x3
  case (14)
    b(:m, :3) = transpose(matmul(c, a)) ! stops: the result has shape 3x2, but the product has shape 2x3
  case (15)
    c = a - matmul(c, c) ! stops: the added array has shape 2x3, but the product has shape 2x2
  case (16)
    c = 2 * a * matmul(c, c) ! stops: the added array has shape 2x3, but the product has shape 2x2
  case (17)
    c = matmul(c, c) + spread(v, 2, m) ! stops: the added array has shape 7x2, but the product has shape 2x2
  case (18)
    forall (i = 1:2) b(:m, i) = matmul(rotation, point) ! stops: the result has shape 2, but the product has shape 3
  case (19)
    a = a + matmul(c, c) / v(1) / v(2) ! stops: the result has shape 2x3, but the product has shape 2x2
  case (20)
    c(:none, :) = matmul(a(:none, :), b(:, :m)) ! stops: unacceptable operand shapes (0x3, 4x2)
  case (21)
    v(:m) = v(:m) + matmul(transpose(a(:, :none)), c(:, 1)) ! stops: the result has shape 2, but the product has shape 0
  case (22)
    counts(:m, :none) = matmul(pairs(:m, :), pairs(:m, :none)) ! stops: unacceptable operand shapes (2x3, 2x0)
  case (23)
    paths(:m, :m) = matmul(links(:none, :), links(:, :m)) ! stops: the result has shape 2x2, but the product has shape 0x2
  end select
  print *, a, b, c, v, point, single, counts, paths
contains
  subroutine show(x)
    real(8), intent(in) :: x(:, :)
    print *, x(1, 1)
  end
end
