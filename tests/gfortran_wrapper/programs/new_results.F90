! Tiny products of the type ELEMENT, with run-time extents, whose results gfortran has the product allocate.
module statements
contains
  subroutine column(x, r)
    ELEMENT :: x(:), r(:, :)
    x = matmul(r, x)
  end subroutine
  subroutine row(x, r)
    ELEMENT :: x(:), r(:, :)
    x = matmul(x, r)
  end subroutine
  subroutine matrix(c, r)
    ELEMENT :: c(:, :), r(:, :)
    c = matmul(r, c)
  end subroutine
end module

program new_results
  use statements
  ELEMENT, allocatable :: r(:, :), c(:, :), x(:)
  do m = 1, 5 + command_argument_count()
    do n = 1, 5
      allocate (r(m, m), c(m, n), x(m))
      r = 1; c = 1; x = 1
      call column(x, r); call row(x, r); call matrix(c, r)
      if (any(x /= m*m) .or. any(c /= m)) error stop 'wrong result'
      deallocate (r, c, x)
    end do
  end do
  print '(a)', 'PASS'
end program
