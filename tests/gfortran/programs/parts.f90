! The argument chooses an operand that gfortran describes wrongly.
program parts
  implicit none
  type cell
    real(8) :: tag, value
  end type
  type(cell) :: g(3,3)
  complex(8) :: z(3,3)
  real(8) :: a(3,3), c(3,3)
  character(10) :: form
  g = cell(100, 1); z = (100, 1); a = 1
  call get_command_argument(1, form)
  ! This one also opens the shortcut.
  c = matmul(g%value, a)
  if (form == 'component') c = matmul(transpose(g%value), a)
  if (form == 'imaginary') c = matmul(a, transpose(z%im))
  print '(i0)', nint(sum(c))
end program
