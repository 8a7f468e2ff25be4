"""import-linter keeps the layers of packages. This keeps circles out of the modules inside them too."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle_even_for_types_or_inside_a_function():
    graph = grimp.build_graph("apps", "brabo", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
