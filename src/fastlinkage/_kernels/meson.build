kernels = {
  'base': [
    'characters',
    'duplicates',
    'interrupt',
    'lance_williams',
    'overlaps',
    'simd',
    'spinning_team',
  ],
  'distance': [
    'bit_space',
    'candidates',
    'close_pairs',
    'code_space',
    'coordinates',
    'function_space',
    'groups',
    'guarded',
    'masked_bits',
    'matrix',
    'members',
    'pairwise',
    'points',
    'product_space',
    'remaining',
    'silhouette',
    'space',
    'sparse_space',
    'special_spaces',
    'string_space',
    'sweep',
    'triangle_check',
    'ward_space',
  ],
  'filters': [
    'cell_lists',
    'cell_search',
    'cells',
    'certain',
    'far_pairs',
    'filtered',
    'folded',
    'folded_grams',
    'group_bounds',
    'index_sweep',
    'prefix_index',
    'projected',
    'quantized',
    'segment_index',
  ],
  'kdtree': [
    'close_targets',
    'farthest_neighbor',
    'farthest_pair',
    'kdtree',
    'nearest_target',
  ],
  'graph': [
    'adjacency',
    'boruvka',
    'core_distances',
    'cliques',
    'components',
    'edge_lists',
    'kd_queries',
    'prim',
    'reachability',
    'spanning_forest',
    'tight_edges',
  ],
  'merge': [
    'adjacent_means',
    'apart_clusters',
    'chain_clusters',
    'clusters',
    'complete_clusters',
    'farthest',
    'generic',
    'graph_clusters',
    'hybrid_clusters',
    'kd_clusters',
    'list_clusters',
    'mean_clusters',
    'mean_points',
    'nn_chain',
    'ordered_means',
    'quantized_means',
    'reciprocal',
    'refined_complete',
    'row_clusters',
    'scipy_bounds',
    'scipy_chain',
    'scipy_values',
    'square',
    'window_clusters',
  ],
  'minimax': [
    'agglomeration',
    'cover_lists',
    'dmax_rows',
    'kd_minimax',
    'prototype_heap',
    'refined_bounds',
  ],
  'dendrogram': [
    'branches',
    'condensed',
    'leaf_order',
    'linkage_matrix',
    'shared_clusters',
    'walks',
  ],
  'kcenter': [
    'ball',
    'distance_sums',
    'eccentricity',
    'farthest_point',
    'kd_traversal',
  ],
  'solver': [
    'ball_cover',
    'colouring',
    'covers',
    'fractional_cover',
    'neighbourhoods',
    'reductions',
  ],
}

# Each set adds to the flags of the one before, in the order of dispatch.c.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'popcnt': ['-mpopcnt'],
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mprefer-vector-width=512'],
    'vnni': ['-mavx512vnni'],
    'vpopcnt': ['-mavx512vpopcntdq'],
  }
elif host_machine.cpu_family() == 'aarch64'
  # Apple's baseline is newer than this.
  is_apple = host_machine.system() == 'darwin'
  instruction_sets += {'dotprod': is_apple ? [] : ['-march=armv8.2-a+dotprod']}
endif

flags = []
primitives = [static_library('dispatch', 'base/native/dispatch.c')]
foreach name, additions : instruction_sets
  flags += additions
  primitives += static_library(
    'simd_' + name, 'base/native/simd.cpp',
    cpp_args: flags + ['-DINSTRUCTION_SET=' + name, '-fno-exceptions'],
  )
endforeach

# One copy of Cython's memoryview support serves every module.
cython = find_program(meson.get_compiler('cython').cmd_array()[0])
utility = custom_target(
  output: '_cyutility.c',
  command: [cython, '-3', '--generate-shared=@OUTPUT@'],
)
py.extension_module('_cyutility', utility, subdir: 'fastlinkage/_kernels', install: true)

math = meson.get_compiler('c').find_library('m', required: false)
cython_args = [
  '-I', source_root,
  '--shared=fastlinkage._kernels._cyutility',
  '-Xboundscheck=' + get_option('bounds_checks').to_string('True', 'False'),
  '-Xwraparound=False,initializedcheck=False,cdivision=True,auto_pickle=False',
]
foreach package, names : kernels
  folder = 'fastlinkage/_kernels' / package
  foreach name : names
    py.extension_module(
      name, package / name + '.pyx',
      cython_args: cython_args,
      c_args: '-Wno-unused-function',
      include_directories: 'base/native',
      link_with: name == 'simd' ? primitives : [],
      dependencies: math,
      subdir: folder,
      install: true,
    )
    py.install_sources(package / name + '.pyi', subdir: folder)
  endforeach
  py.install_sources(package / '__init__.py', subdir: folder)
endforeach
py.install_sources('__init__.py', subdir: 'fastlinkage/_kernels')
