project(
  'fastlinkage', 'c', 'cpp', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11', 'cpp_std=c++17'],
)

py = import('python').find_installation(pure: false)

# A fused multiply-add rounds once, not twice, so results would depend on the processor.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math',
                      language: ['c', 'cpp'])

if host_machine.system() == 'windows'
  add_project_arguments('-D_USE_MATH_DEFINES', language: ['c', 'cpp'])  # for M_PI
  # Users do not have MinGW's runtime libraries.
  add_project_link_arguments('-static', language: ['c', 'cpp'])
endif

# A module that does not declare this makes free-threaded Python turn the GIL back on.
if py.get_variable('Py_GIL_DISABLED', 0) == 1
  add_project_arguments('-DCYTHON_FREETHREADING_COMPATIBLE=1', language: 'c')
endif

source_root = meson.current_source_dir() / 'src'
subdir('src/fastlinkage/_kernels')

install_subdir(
  'src/fastlinkage',
  install_dir: py.get_install_dir(),
  exclude_directories: ['_kernels', '__pycache__'],
  install_tag: 'python-runtime',
)
