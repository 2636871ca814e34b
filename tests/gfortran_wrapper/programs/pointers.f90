! Pointers to components, associated in another procedure: as operands and as the result.
module products
  implicit none
  type holder
    real(8), pointer :: v(:)
  end type
contains
  subroutine of_reals(m, p, h, r, a, results)
    real(8), pointer :: m(:,:), p(:), r(:)
    type(holder) :: h
    real(8) :: a(:,:), results(:,:)
    results(:,1) = matmul(m, p)
    results(:,2) = matmul(transpose(m), h%v)
    results(:,3) = matmul(p, a)
    associate (alias => p)
      results(:,4) = matmul(a, alias)
    end associate
    r = matmul(a, results(:,1))
  end subroutine

  ! These elements are 24 bytes apart, which is no multiple of their size.
  subroutine of_complex(m, p, r)
    complex(8), pointer :: m(:,:), p(:), r(:)
    r = matmul(m, p)
  end subroutine
end module

program pointers
  use products
  implicit none
  type point
    real(8) :: x, y, z
  end type
  type wave
    real(8) :: weight
    complex(8) :: amplitude
  end type
  call check(3)
  call check(70)
  print '(a)', 'PASS'
contains
  subroutine check(n)
    integer :: n, i, j
    type(point), target :: grid(n,n), line(n), output(n)
    type(wave), target :: waves(n,n), beam(n), echo(n)
    real(8), pointer :: m(:,:), p(:), r(:)
    complex(8), pointer :: cm(:,:), cp(:), cr(:)
    type(holder) :: h
    real(8) :: a(n,n), results(n,4)
    do j = 1, n
      line(j) = point(-1, j, 2 - j)
      beam(j) = wave(-1, cmplx(j, 1))
      do i = 1, n
        grid(i,j) = point(-1, i + 2 * j, -2)
        waves(i,j) = wave(-1, cmplx(i, -j))
        a(i,j) = mod(i * j, 5) + i
      end do
    end do
    output = point(7, 0, 7)
    echo = wave(7, 0)
    m => grid%y; p => line%y; h%v => line%z; r => output%y
    cm => waves%amplitude; cp => beam%amplitude; cr => echo%amplitude
    call of_reals(m, p, h, r, a, results)
    call of_complex(cm, cp, cr)
    do i = 1, n
      if (results(i,1) /= sum(grid(i,:)%y * line%y)) error stop 1
      if (results(i,2) /= sum(grid(:,i)%y * line%z)) error stop 2
      if (results(i,3) /= sum(line%y * a(:,i))) error stop 3
      if (results(i,4) /= sum(a(i,:) * line%y)) error stop 4
      if (output(i)%y /= sum(a(i,:) * results(:,1))) error stop 5
      if (echo(i)%amplitude /= sum(waves(i,:)%amplitude * beam%amplitude)) error stop 6
    end do
    if (any(output%x /= 7 .or. output%z /= 7 .or. echo%weight /= 7)) error stop 7
  end subroutine
end program
