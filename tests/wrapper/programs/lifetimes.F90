! Products whose values outlive their statement, or are made where no statement ends. They share the
! stack, so one that is released too soon is overwritten. The output is whole numbers.
program lifetimes
  implicit none
  integer, parameter :: k = KIND
  call run(3)
  call run(12)
  call run(40)
contains
  subroutine run(n)
    integer :: n, i, order(n)
    complex(k) :: a(n, n), b(n, n), c(n, n), two
    a = reshape([(cmplx(mod(i * i, 5) - 2, mod(i, 3)), i = 1, n * n)], [n, n])
    b = transpose(a) - 1
    order = [(n + 1 - i, i = 1, n)]
    two = 2
    do i = 1, 3
      associate (kept => matmul(a, b), inner => matmul(b, matmul(b, a)))
        call show(matmul(b, b))
        if (i == 1) cycle
        call show(kept + matmul(inner, a(:, order)))
        if (i == 2) exit
      end associate
    end do
    i = 0
    do while (i < 2 .and. any(matmul(a, b) /= matmul(b, a)))
      i = i + 1
    end do
    print *, i, [(nint(real(sum(matmul(a(:i, :), b)), 8)), i = 1, 3)]
    print *, nint(real(dot_product(a(:, 1), matmul(a, b(:, 1))), 8))
    c = 0
    where (real(matmul(a, b)) > 0)
      c = matmul(b, a)
    elsewhere (aimag(matmul(b, b)) > 0)
      c = matmul(c + 1, a)
    end where
    call show(c)
    c(order, :) = c(:, order) - matmul(c, a)
    forall (i = 1:n, real(sum(matmul(a, b(:, i)))) > 0) c(:, i) = matmul(c, a(:, i))
    call show(c)
    c = 4 * matmul(a, b) / two - c * two / two
    call show(c)
  end

  subroutine show(x)
    complex(k), intent(in) :: x(:, :)
    print *, nint(real(sum(x), 8), 8), nint(real(aimag(x(1, size(x, 2))), 8), 8)
  end
end
