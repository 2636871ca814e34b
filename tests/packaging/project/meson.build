project('example', 'fortran', default_options: ['buildtype=release'])
algebra = shared_library('algebra', 'src/algebra.f90')
executable('main', 'app/main.f90', link_with: algebra)
