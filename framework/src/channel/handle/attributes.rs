//! Values attached to a channel, one of each type.

use std::any::Any;

/// A channel has few, so a list is the smallest and fastest map.
#[derive(Default)]
pub(super) struct Attributes(Vec<Box<dyn Any + Send + Sync>>);

impl Attributes {
    pub fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        self.0.iter_mut().find_map(|value| value.downcast_mut())
    }

    pub fn insert<T: Send + Sync + 'static>(&mut self, value: T) -> Option<T> {
        let old = self.remove();
        self.0.push(Box::new(value));
        old
    }

    pub fn remove<T: 'static>(&mut self) -> Option<T> {
        let at = self.0.iter().position(|value| value.is::<T>())?;
        self.0.swap_remove(at).downcast().ok().map(|value| *value)
    }
}
