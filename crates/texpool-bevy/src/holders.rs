//! Finds, by reflection, what else draws an image: sprites, UI, skyboxes, light maps and the like.

use std::any::TypeId;

use bevy::asset::ReflectAsset;
use bevy::ecs::change_detection::Tick;
use bevy::ecs::component::ComponentId;
use bevy::platform::collections::HashSet;
use bevy::prelude::*;
use bevy::reflect::enums::VariantInfo;
use bevy::reflect::{ReflectRef, TypeInfo, TypeRegistry};

use crate::materials::Users;
use crate::{Step, Texpool};

// These go by name, so that the plugin does not bring in the crates that they are from.
/// The components that give an entity a material of some type.
const MATERIAL_COMPONENTS: [&str; 3] = ["MeshMaterial3d", "MeshMaterial2d", "MaterialNode"];
/// Bevy reads the texels of an entity's image if it has one of these.
const READERS: [&str; 2] = ["CursorIcon", "Pickable"];

#[derive(Resource, Default)]
pub struct Holders {
    /// The type of a material that is in use, and whose images cannot be listed.
    pub closed_material: Option<&'static str>,
    registered_types: usize,
    /// Every type that may have an image's handle somewhere in it.
    holding: HashSet<TypeId>,
    components: Vec<(TypeId, ReflectComponent)>,
    materials: Vec<(TypeId, &'static str, Option<ReflectAsset>)>,
    readers: Vec<TypeId>,
    scanned_at: Tick,
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Holders>().add_systems(Last, scan.in_set(Step::Index));
}

fn scan(world: &mut World) {
    if world.resource::<Texpool>().images.entries.is_empty() {
        return;
    }
    world.resource_scope(|world, mut holders: Mut<Holders>| {
        world.resource_scope(|world, mut texpool: Mut<Texpool>| {
            holders.learn_types(&world.resource::<AppTypeRegistry>().read(), world.resource());
            holders.scan_materials(world, &mut |image| texpool.images.keep_whole(image));
            holders.scan_components(world, &mut |image, is_read| {
                texpool.images.keep_whole(image);
                if is_read {
                    texpool.images.keep_texels(image);
                }
            });
            holders.scanned_at = world.increment_change_tick();
        });
    });
}

impl Holders {
    fn learn_types(&mut self, registry: &TypeRegistry, users: &Users) {
        let count = registry.iter().size_hint().0;
        if std::mem::replace(&mut self.registered_types, count) == count {
            return;
        }
        self.holding = [TypeId::of::<Handle<Image>>()].into();
        loop {
            let known = self.holding.len();
            for registration in registry.iter() {
                if parts(registration.type_info()).iter().any(|part| self.holding.contains(part)) {
                    self.holding.insert(registration.type_id());
                }
            }
            if self.holding.len() == known {
                break;
            }
        }
        (self.components, self.materials, self.readers) = default();
        for registration in registry.iter() {
            let (id, info) = (registration.type_id(), registration.type_info());
            let name = info.type_path_table().ident().unwrap_or_default();
            if READERS.contains(&name) {
                self.readers.push(id);
            }
            if let Some(material) = info.generics().first().filter(|_| MATERIAL_COMPONENTS.contains(&name)) {
                let (material, path) = (material.type_id(), material.ty().path());
                let assets = registry.get_type_data::<ReflectAsset>(material).cloned();
                self.materials.extend((!users.types.contains_key(&material)).then_some((id, path, assets)));
            // A resource only keeps images loaded.
            } else if self.holding.contains(&id) && !registration.contains::<ReflectResource>() {
                self.components
                    .extend(registration.data::<ReflectComponent>().map(|data| (id, data.clone())));
            }
        }
    }

    fn scan_materials(&mut self, world: &World, found: &mut dyn FnMut(AssetId<Image>)) {
        let mut closed = None;
        for (component, name, assets) in &self.materials {
            match assets {
                Some(assets) => assets
                    .ids(world)
                    .filter_map(|id| assets.get(world, id))
                    .for_each(|material| self.visit(material.as_partial_reflect(), found)),
                None if entities_with(world, *component).next().is_some() => closed = Some(*name),
                None => {}
            }
        }
        self.closed_material = closed;
    }

    fn scan_components(&self, world: &World, found: &mut dyn FnMut(AssetId<Image>, bool)) {
        let readers: Vec<_> = self.readers.iter().filter_map(|id| world.components().get_id(*id)).collect();
        let is_new = |entity: EntityRef, id| {
            let ticks = entity.get_change_ticks_by_id(id);
            ticks.is_some_and(|ticks| ticks.is_changed(self.scanned_at, world.read_change_tick()))
        };
        for (component, reflection) in &self.components {
            for (id, entity) in entities_with(world, *component) {
                let reader = readers.iter().find(|reader| entity.contains_id(**reader));
                if (is_new(entity, id) || reader.is_some_and(|reader| is_new(entity, *reader)))
                    && let Some(value) = reflection.reflect(entity)
                {
                    self.visit(value.as_partial_reflect(), &mut |image| found(image, reader.is_some()));
                }
            }
        }
    }

    fn visit(&self, value: &dyn PartialReflect, found: &mut dyn FnMut(AssetId<Image>)) {
        if !value.get_represented_type_info().is_some_and(|info| self.holding.contains(&info.type_id())) {
            return;
        } else if let Some(image) = value.try_downcast_ref::<Handle<Image>>() {
            return found(image.id());
        }
        let visit = |part| self.visit(part, found);
        match value.reflect_ref() {
            ReflectRef::Struct(value) => {
                (0..value.field_len()).filter_map(|at| value.field_at(at)).for_each(visit)
            }
            ReflectRef::TupleStruct(value) => value.iter_fields().for_each(visit),
            ReflectRef::Tuple(value) => value.iter_fields().for_each(visit),
            ReflectRef::List(value) => value.iter().for_each(visit),
            ReflectRef::Array(value) => value.iter().for_each(visit),
            ReflectRef::Map(value) => value.iter().map(|(_, value)| value).for_each(visit),
            ReflectRef::Enum(value) => value.iter_fields().map(|field| field.value()).for_each(visit),
            _ => {}
        }
    }
}

fn entities_with(world: &World, component: TypeId) -> impl Iterator<Item = (ComponentId, EntityRef<'_>)> {
    world.components().get_id(component).into_iter().flat_map(move |id| {
        let archetypes =
            world.archetypes().component_index().get(&id).into_iter().flat_map(|found| found.keys());
        let entities = archetypes.flat_map(|archetype| world.archetypes()[*archetype].entities());
        entities.map(move |entity| (id, world.entity(entity.id())))
    })
}

/// The types that a type is made of.
fn parts(info: &TypeInfo) -> Vec<TypeId> {
    match info {
        TypeInfo::Struct(info) => info.iter().map(|field| field.type_id()).collect(),
        TypeInfo::TupleStruct(info) => info.iter().map(|field| field.type_id()).collect(),
        TypeInfo::Tuple(info) => info.iter().map(|field| field.type_id()).collect(),
        TypeInfo::List(info) => vec![info.item_ty().id()],
        TypeInfo::Array(info) => vec![info.item_ty().id()],
        TypeInfo::Map(info) => vec![info.value_ty().id()],
        TypeInfo::Enum(info) => info
            .iter()
            .flat_map(|variant| match variant {
                VariantInfo::Struct(variant) => variant.iter().map(|field| field.type_id()).collect(),
                VariantInfo::Tuple(variant) => variant.iter().map(|field| field.type_id()).collect(),
                VariantInfo::Unit(_) => Vec::new(),
            })
            .collect(),
        TypeInfo::Set(_) | TypeInfo::Opaque(_) => Vec::new(),
    }
}
