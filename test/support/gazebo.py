"""Small made-up SDF and mesh files."""

import numpy as np

# A right triangle in the plane z = 0, and another that stands on its x side.
WEDGE_OBJ = "v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 2 3\nf 1 2 4\n"


def box(size="1 1 1"):
    return f"<box><size>{size}</size></box>"


def mesh(uri, more=""):
    return f"<mesh><uri>{uri}</uri>{more}</mesh>"


def part(tag, shape, more=""):
    return f"<{tag} name='{tag}'>{more}<geometry>{shape}</geometry></{tag}>"


def model(name, shape, pose="0 0 0 0 0 0", more="", parts=None):
    link = f"<link name='link'>{parts or part('visual', shape)}</link>"
    return f"<model name='{name}'><static>1</static><pose>{pose}</pose>{link}{more}</model>"


def world(*elements):
    """Each element has a line of its own, from line 2 on."""
    return "\n".join(["<sdf version='1.9'><world name='w'>", *elements, "</world></sdf>"])


def collada(asset="", image=""):
    """The wedge in a node named `wedge`, and again 10 along x in `copy`."""
    diffuse = '<texture texture="sampler" texcoord="uv"/>' if image else "<color>1 0 0 1</color>"
    sampler = """<newparam sid="surface"><surface type="2D"><init_from>i</init_from></surface>
      </newparam><newparam sid="sampler"><sampler2D><source>surface</source></sampler2D>
      </newparam>"""
    use = """<instance_geometry url="#g"><bind_material><technique_common>
      <instance_material symbol="m" target="#m"/></technique_common></bind_material>
      </instance_geometry>"""

    def source(name, numbers, axes):
        params = "".join(f'<param name="{axis}" type="float"/>' for axis in axes)
        return f"""<source id="{name}"><float_array id="{name}a" count="{4 * len(axes)}">{numbers}
          </float_array><technique_common><accessor source="#{name}a" count="4"
          stride="{len(axes)}">{params}</accessor></technique_common></source>"""

    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset>{asset}</asset>
    <library_images><image id="i"><init_from>{image or "none"}</init_from></image></library_images>
    <library_effects><effect id="e"><profile_COMMON>{sampler}<technique sid="t"><phong>
      <diffuse>{diffuse}</diffuse></phong></technique></profile_COMMON></effect></library_effects>
    <library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
    <library_geometries><geometry id="g"><mesh>
      {source("p", "0 0 0 1 0 0 0 2 0 0 0 3", "XYZ")}{source("t", "0 0 1 0 0 1 1 1", "ST")}
      <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
      <triangles count="2" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
      <input semantic="TEXCOORD" source="#t" offset="1"/><p>0 0 1 1 2 2 0 0 1 1 3 3</p></triangles>
    </mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="s"><node name="wedge">{use}</node>
      <node name="copy"><translate>10 0 0</translate>{use}</node></visual_scene>
    </library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))


def triangles_of(model, name=None):
    placements = [one for one in model.placements if name in (None, one.name)]
    return np.vstack([model.corners_m(one) for one in placements])


def extent(model, name=None):
    """The lowest x, y and z, then the highest."""
    points = triangles_of(model, name).reshape(-1, 3)
    return np.round([*points.min(0), *points.max(0)], 3).tolist()
