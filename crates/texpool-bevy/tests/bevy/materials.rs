//! Materials show each change with no action from the app (bevy 15595).

use bevy::render::render_resource::AsBindGroup;
use bevy::shader::ShaderRef;
use texpool::Format;
use texpool_bevy::{StreamMaterialExt, StreamedMaterial, UvImage};
use texpool_testkit::Fixture;

use super::*;

const SHADER: &str = "
#import bevy_pbr::forward_io::VertexOutput
@group(#{MATERIAL_BIND_GROUP}) @binding(0) var picture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var filtering: sampler;
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {
    return SAMPLE;
}";

/// It looks texels up in level 0, and tells neither reflection nor the plugin of its image.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Table {
    #[texture(0)]
    #[sampler(1)]
    image: Handle<Image>,
}

impl Material for Table {
    fn fragment_shader() -> ShaderRef {
        "table.wgsl".into()
    }
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
struct Poster {
    #[texture(0)]
    #[sampler(1)]
    image: Handle<Image>,
}

impl Material for Poster {
    fn fragment_shader() -> ShaderRef {
        "poster.wgsl".into()
    }
}

impl StreamedMaterial for Poster {
    fn uv_images(&self) -> Vec<UvImage> {
        vec![UvImage::new(&self.image)]
    }
}

#[test]
fn custom_materials_follow_edits_and_layers_and_lose_detail_only_if_they_say_so() {
    let assets = Folder::new();
    let dds = |seed| Fixture::new(seed, 512, 512, Format::Bc1).dds();
    assets.write(
        "table.wgsl",
        SHADER.replace("SAMPLE", "textureLoad(picture, vec2u(in.uv * 64.0), 0)").as_bytes(),
    );
    assets.write(
        "poster.wgsl",
        SHADER.replace("SAMPLE", "textureSample(picture, filtering, in.uv)").as_bytes(),
    );
    let names = ["shared.dds", "poster.dds", "plain.dds"];
    names.iter().zip(0..).for_each(|(name, seed)| _ = assets.write(name, &dds(seed)));
    let extend = |app: &mut App| {
        app.add_plugins((MaterialPlugin::<Table>::default(), MaterialPlugin::<Poster>::default()))
            .stream_material::<Poster>();
    };
    let build = |app: &mut Headless| {
        let [shared, poster, plain] = names.map(|name| app.load(name));
        app.panel(Table { image: shared.clone() }, [-0.5, 0.5, -2.5]);
        app.panel(unlit(&shared), [0.5, 0.5, -2.5]);
        app.panel(Poster { image: poster.clone() }, [-0.5, -0.5, -2.5]);
        app.panel(unlit(&plain), [0.5, -0.5, -2.5]);
        app.camera(Transform::IDENTITY);
        let shaders = ["table.wgsl", "poster.wgsl"].map(|name| app.server().load::<Shader>(name).untyped());
        app.settle(&shaders);
        app.settle_on(&[shared, poster, plain]);
        // Without the handles that were held meanwhile.
        app.settle(&[]);
    };
    let mut apps = pair_with(&assets, false, extend);
    apps.iter_mut().for_each(build);
    let first = assert_alike(&mut apps, "custom");
    assert_eq!(apps[1].resident(&apps[1].load(names[0])), Some(0));

    // Stock Bevy goes on showing the old image, so it starts again.
    names.iter().zip(10..).for_each(|(name, seed)| _ = assets.edit(name, &dds(seed)));
    let old = names.map(|name| apps[1].texpool().handle(&apps[1].load(name)));
    names.iter().for_each(|name| apps[1].server().reload(*name));
    apps[1].run_until(|app| {
        names.iter().zip(old).all(|(name, old)| app.texpool().handle(&app.load(name)) != old)
    });
    apps[1].settle(&[]);
    apps[0] = start(&assets, false, false, &extend);
    build(&mut apps[0]);
    let edited = assert_alike(&mut apps, "custom, edited");
    // More may be left over from while the reload held their handles.
    let wanted = |name| apps[1].residency(&apps[1].load(name)).wanted;
    assert_eq!(names.map(wanted), [0, 2, 2].map(Some));

    let pooled = &mut apps[1];
    let layers = [0, 1, 2].map(|seed| {
        let texpool = pooled.texpool();
        let over = texpool.load_from("over", dds(seed as u32), default()).unwrap();
        texpool.replace(texpool.handle(&pooled.load(names[seed])).unwrap(), over).unwrap()
    });
    pooled.settle(&[]);
    pooled.screenshot().assert_near(&first, 0, "the layers");
    layers.into_iter().for_each(|layer| assert!(pooled.texpool().remove_layer(layer)));
    pooled.settle(&[]);
    pooled.screenshot().assert_near(&edited, 0, "what was beneath the layers");
}

/// Remaking custom materials makes Bevy forget those that are waiting for an image.
#[test]
fn a_custom_material_that_was_waiting_is_drawn_in_the_end() {
    let assets = Folder::new();
    assets.write(
        "table.wgsl",
        SHADER.replace("SAMPLE", "textureLoad(picture, vec2u(in.uv * 64.0), 0)").as_bytes(),
    );
    let picture = Picture::waves(64, 64, 1);
    assets.write("first.png", &picture.png());
    let mut apps = pair_with(&assets, false, |app| _ = app.add_plugins(MaterialPlugin::<Table>::default()));
    for app in &mut apps {
        let (first, late) = (app.load("first.png"), app.world().resource::<Assets<Image>>().reserve_handle());
        app.panel(Table { image: first.clone() }, [-0.5, 0.5, -2.5]);
        app.panel(Table { image: late.clone() }, [0.5, 0.5, -2.5]);
        let unattached = app.world().add_asset(Table { image: late.clone() });
        app.camera(Transform::IDENTITY);
        let shader = app.server().load::<Shader>("table.wgsl");
        app.settle(&[first.clone().untyped(), shader.untyped()]);

        app.world().resource_mut::<Assets<Image>>().get_mut(&first).unwrap().sampler =
            bevy::image::ImageSampler::nearest();
        app.settle(&[]);
        let size = app.image(&first).texture_descriptor.clone();
        let image = Image::new(size.size, size.dimension, picture.rgba.clone(), size.format, default());
        app.world().resource_mut::<Assets<Image>>().insert(&late, image).unwrap();
        let panel = app.panel(Table { image: first }, [0.5, -0.5, -2.5]);
        app.world().entity_mut(panel).insert(MeshMaterial3d::<Table>(unattached));
        app.settle(&[]);
    }
    assert_alike(&mut apps, "waiting");
}
