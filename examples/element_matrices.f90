! The stiffness matrices k = area*transpose(b)*d*b of a mesh of triangles in plane stress, in two batched calls.
!
!     fmatmul-gfortran -O2 element_matrices.f90 && ./a.out
program element_matrices
  use fmatmul
  implicit none
  ! The unit square is cut into cells, and each cell into two triangles.
  integer, parameter :: cells = 70, count = 2*cells**2
  integer, parameter :: halves(2, 3, 0:1) = reshape([0, 0, 1, 0, 0, 1, 1, 1, 0, 1, 1, 0], [2, 3, 2])
  real(8), parameter :: area = 1d0/count
  ! Stress from strain, for a Young's modulus of 15/16 and a Poisson's ratio of 1/4.
  real(8), parameter :: d(3, 3) = reshape([1., .25, 0., .25, 1., 0., 0., 0., .375], [3, 3])
  real(8), allocatable :: b(:, :, :), k(:, :, :), u(:, :, :)
  real(8) :: corners(2, 3), side(2), work
  integer :: e, i

  allocate (b(3, 6, count), k(6, 6, count), u(6, 1, count))
  do e = 1, count
    corners = (halves(:, :, mod(e, 2)) + spread([mod((e - 1)/2, cells), (e - 1)/2/cells], 2, 3))/real(cells, 8)
    do i = 1, 3
      side = (corners(:, mod(i, 3) + 1) - corners(:, mod(i + 1, 3) + 1))/(2*area)
      b(:, 2*i - 1, e) = [side(2), 0d0, -side(1)]
      b(:, 2*i, e) = [0d0, -side(1), side(2)]
      u(2*i - 1:2*i, 1, e) = [corners(1, i) + 2*corners(2, i), 3*corners(2, i)]
    end do
  end do

  ! One d serves the whole batch.
  call matmul_update(k, b, matmul(d, b), alpha=area, op_a='T')

  ! The displacement u = (x + 2y, 3y) has the strain s = (1, 3, 2) everywhere, so u.k.u adds up to s.d.s = 13.
  work = sum(u*matmul(k, u))
  print '(i0, a, f0.9)', count, ' elements, twice the strain energy is ', work
  if (.not. abs(work - 13) < 1d-8) error stop 'that is wrong'
end program
