//! A program that multiplies only real(8) links no other type's tiles.

use crate::support::{Flang, Gfortran, Program, Run, scratch};

const SOURCE: &str = "
    TYPE, allocatable :: a(:, :), c(:, :)
    do n = 10, 310, 100
      a = reshape([(2, i = 1, n * n)], [n, n])
      c = a
      c = c - 3 * matmul(a, a)
      if (any(c /= 2 - 12 * n) .or. any(matmul(a, a(:, 1)) /= 4 * n)) error stop
    end do
    print '(a)', 'PASS'
    end";

#[test]
fn other_types_are_linked_only_where_they_are_multiplied() {
    let folder = scratch();
    let wrappers: [fn() -> Run; 2] = [|| Flang::V22.wrapped(), || Gfortran::ALL[0].wrapped()];
    for wrapper in wrappers {
        let [small, others @ ..] = ["real(8)", "real(4)", "integer"].map(|ty| {
            let source = folder.path().join("product.f90");
            std::fs::write(&source, SOURCE.replace("TYPE", ty)).unwrap();
            let program = Program::linked_by(wrapper().arg("-O2").arg(source));
            assert!(program.run().passes().routes().contains("native/packed"));
            program.run().outcome().assert_passed();
            program.path().metadata().unwrap().len()
        });
        for whole in others {
            assert!(small + (2 << 20) < whole, "{small} bytes against {whole}");
        }
    }
}
